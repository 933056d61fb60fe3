/* Which functions hold an address, and what they are called. libdw's own look-ups need
 * .debug_aranges, which Clang does not write, and scan a whole unit for each address. */
#pragma once

#include "schema/base/alloc.h"
#include "schema/dwarf/dies.h"

enum { INLINE_DEPTH_LIMIT = 128 };

/* A function, or one inlined instance of it. */
struct scope {
	Dwarf_Die die;
	size_t parent; /* its index in the function, for an inlined instance */
	unsigned depth;
	VEC(Dwarf_Die) parameters;
};

struct scope_chain {
	Dwarf_Die unit;
	uint64_t entry; /* where the real function starts */
	size_t count;
	const struct scope *scopes[INLINE_DEPTH_LIMIT]; /* innermost first */
};

/* Each unit and function is indexed on first use. */
struct scope_index *scope_index_create(Dwarf *dwarf);
void scope_index_destroy(struct scope_index *index);

/* False if no unit holds ADDRESS. The chain is empty if no function does. */
bool scopes_at(struct scope_index *index, uint64_t address, struct scope_chain *chain);

/* DIE's name, qualified by its namespaces and classes; the caller frees it. NULL if it has none, or
 * lies inside a function. */
char *scopes_qualified_name(struct scope_index *index, Dwarf_Die *die);
