/* Which functions hold an address, and what they are called. libdw's own look-ups need
 * .debug_aranges, which AMD GPU objects lack, and do not enter namespaces. The caller holds the
 * image's DWARF lock. */
#pragma once

#include "analyze/amdgpu/unwind/source.h"
#include "schema/dwarf/dies.h"

/* A function, or one inlined instance of it. */
struct scope {
	Dwarf_Die die;
	size_t parent; /* its index in the function, for an inlined instance */
	unsigned depth;
	VEC(Dwarf_Die) parameters;
};

struct scope_chain {
	bool has_unit;
	Dwarf_Die unit;
	uint64_t entry; /* where the real function starts */
	size_t count;
	const struct scope *scopes[INLINE_DEPTH_LIMIT]; /* innermost first */
};

void scopes_at(struct code_image *image, uint64_t address, struct scope_chain *chain);

/* DIE's name after those of its namespaces and classes; the caller frees it. NULL if it has none,
 * or lies inside a function. */
char *scopes_qualified_name(struct code_image *image, Dwarf_Die *die);
