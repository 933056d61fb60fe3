#include "schema/dwarf/scopes.h"

#include <dwarf.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/search.h"
#include "schema/dwarf/names.h"

enum { NESTING_LIMIT = 512, REFERENCE_LIMIT = 16 };

#define NO_PARENT SIZE_MAX

/* An address range, and the index of the unit, function or scope that has it. */
struct scope_span {
	uint64_t start, end;
	size_t item;
};
typedef VEC(struct scope_span) span_list;

/* A namespace, class, function or block, by the addresses of its DIEs in libdw's memory. */
struct container {
	Dwarf_Die die;
	uintptr_t start, end;
	size_t parent;
};

struct function_range {
	Dwarf_Die die;
	uint64_t entry;
	VEC(struct scope) scopes; /* empty until it is first looked into */
	span_list spans;
};

struct unit {
	Dwarf_Die die;
	bool is_indexed;
	VEC(struct container) containers;
	VEC(struct function_range) functions;
	span_list spans;
};

struct scope_index {
	VEC(struct unit) units;
	span_list spans;
	struct map by_handle;
};

/* Ties sort in reverse, since a search finds the last of them and the first DIE should win. */
static int by_start(const void *left, const void *right)
{
	const struct scope_span *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->item, a->item);
}

static bool add_spans(span_list *spans, Dwarf_Die *die, size_t item)
{
	size_t before = spans->count;
	Dwarf_Addr base, start, end;

	/* The linker gives address 0 to the code that it discards. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			vec_push(spans, { start, end, item });
	return spans->count > before;
}

static const struct scope_span *span_at(const span_list *spans, uint64_t address)
{
	const struct scope_span *span = vec_floor(spans, start, address);

	return span && address < span->end ? span : NULL;
}

static bool first_child(Dwarf_Die *owner, unsigned nesting, Dwarf_Die *child)
{
	return nesting < NESTING_LIMIT && !dwarf_child(owner, child);
}

/* Without DW_AT_sibling, dwarf_siblingof() walks all of DIE's children again, which is quadratic in
 * the nesting. END, if known, is the null entry after those children, and avoids the walk. After
 * the last sibling, *PARENT_END is set to the parent's null entry. */
static bool next_sibling(Dwarf_Die *die, uint8_t *end, uint8_t **parent_end)
{
	Dwarf_Die next = { 0 };
	Dwarf_Off after =
		end ? dwarf_dieoffset(die) + (Dwarf_Off)(end + 1 - (uint8_t *)die->addr) : 0;

	/* libdw checks an offset against the section, where it would not check an address. */
	if (end && dwarf_offdie(dwarf_cu_getdwarf(die->cu), after, &next) && next.cu == die->cu ?
		    !*(uint8_t *)next.addr :
		    dwarf_siblingof(die, &next) != 0) {
		*parent_end = next.addr;
		return false;
	}
	*die = next;
	return true;
}

/* GCC puts the functions of a lambda or local class under the function that defines them. */
static bool is_container(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
	       tag == DW_TAG_module || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_union_type;
}

static void add_function(struct unit *unit, Dwarf_Die *die)
{
	size_t first = unit->spans.count;

	if (add_spans(&unit->spans, die, unit->functions.count))
		vec_push(&unit->functions,
			 { .die = *die, .entry = unit->spans.items[first].start });
}

static uint8_t *index_container(struct unit *unit, Dwarf_Die *owner, size_t parent,
				unsigned nesting)
{
	uint8_t *owner_end = NULL;
	Dwarf_Die die;

	for (bool more = first_child(owner, nesting, &die); more;) {
		int tag = dwarf_tag(&die);
		size_t self = unit->containers.count;
		uint8_t *end = NULL;

		if (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))
			add_function(unit, &die);
		if (is_container(tag) && dwarf_haschildren(&die) > 0) {
			vec_push(&unit->containers, { die, (uintptr_t)die.addr, 0, parent });
			end = index_container(unit, &die, self, nesting + 1);
		}
		more = next_sibling(&die, end, &owner_end);
		if (self < unit->containers.count)
			unit->containers.items[self].end =
				(uintptr_t)(more ? die.addr : owner_end) ?: UINTPTR_MAX;
	}
	return owner_end;
}

static struct unit *indexed(struct unit *unit)
{
	if (unit && !unit->is_indexed) {
		unit->is_indexed = true;
		index_container(unit, &unit->die, NO_PARENT, 0);
		vec_sort(&unit->spans, by_start);
	}
	return unit;
}

static size_t add_scope(struct function_range *function, Dwarf_Die *die, size_t parent)
{
	unsigned depth = parent == NO_PARENT ? 0 : function->scopes.items[parent].depth + 1;

	add_spans(&function->spans, die, function->scopes.count);
	vec_push(&function->scopes, { .die = *die, .parent = parent, .depth = depth });
	return function->scopes.count - 1;
}

static uint8_t *index_block(struct function_range *function, Dwarf_Die *owner, size_t scope,
			    unsigned nesting)
{
	bool has_room = function->scopes.items[scope].depth + 1 < INLINE_DEPTH_LIMIT;
	uint8_t *owner_end = NULL;
	Dwarf_Die die;

	for (bool more = first_child(owner, nesting, &die); more;) {
		int tag = dwarf_tag(&die);
		uint8_t *end = NULL;

		if (tag == DW_TAG_formal_parameter)
			vec_push(&function->scopes.items[scope].parameters, die);
		else if (tag == DW_TAG_lexical_block)
			end = index_block(function, &die, scope, nesting + 1);
		else if (tag == DW_TAG_inlined_subroutine && has_room)
			end = index_block(function, &die, add_scope(function, &die, scope),
					  nesting + 1);
		more = next_sibling(&die, end, &owner_end);
	}
	return owner_end;
}

struct scope_index *scope_index_create(Dwarf *dwarf)
{
	struct scope_index *index = xcalloc(1, sizeof(*index));
	Dwarf_CU *handle = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(dwarf, handle, &handle, NULL, NULL, &die, NULL)) {
		if (!die.addr)
			continue;

		struct unit *unit = vec_push(&index->units, { .die = die });
		size_t number = index->units.count - 1;

		/* nvcc gives a unit a low_pc of 0 and no high_pc, so take its functions' ranges. */
		if (add_spans(&index->spans, &die, number) || !dwarf_hasattr(&die, DW_AT_low_pc) ||
		    dwarf_hasattr(&die, DW_AT_high_pc) || dwarf_hasattr(&die, DW_AT_ranges))
			continue;
		indexed(unit);
		vec_each(span, &unit->spans)
			vec_push(&index->spans, { span->start, span->end, number });
	}
	vec_sort(&index->spans, by_start);
	vec_each(unit, &index->units)
		map_put_pointer(&index->by_handle, (uintptr_t)unit->die.cu, unit);
	return index;
}

void scope_index_destroy(struct scope_index *index)
{
	if (!index)
		return;
	vec_each(unit, &index->units) {
		vec_each(function, &unit->functions) {
			vec_each(scope, &function->scopes)
				free(scope->parameters.items);
			free(function->scopes.items);
			free(function->spans.items);
		}
		free(unit->containers.items);
		free(unit->functions.items);
		free(unit->spans.items);
	}
	map_deinit(&index->by_handle);
	free(index->units.items);
	free(index->spans.items);
	free(index);
}

bool scopes_at(struct scope_index *index, uint64_t address, struct scope_chain *chain)
{
	const struct scope_span *span = span_at(&index->spans, address);

	chain->count = 0;
	if (!span)
		return false;

	struct unit *unit = indexed(&index->units.items[span->item]);

	chain->unit = unit->die;
	span = span_at(&unit->spans, address);
	if (!span)
		return true;

	struct function_range *function = &unit->functions.items[span->item];
	size_t innermost = 0;

	if (!function->scopes.count)
		index_block(function, &function->die,
			    add_scope(function, &function->die, NO_PARENT), 0);
	/* Scopes follow their parents, so the last match is the innermost. */
	vec_each(inner, &function->spans)
		if (inner->start <= address && address < inner->end)
			innermost = inner->item;
	chain->entry = function->entry;
	for (size_t at = innermost; at != NO_PARENT; at = function->scopes.items[at].parent)
		chain->scopes[chain->count++] = &function->scopes.items[at];
	return true;
}

static struct container *container_around(struct unit *unit, uintptr_t entry)
{
	struct container *container = vec_floor(&unit->containers, start, entry - 1);

	while (container && container->end <= entry)
		container = container->parent == NO_PARENT ?
				    NULL :
				    &unit->containers.items[container->parent];
	return container;
}

char *scopes_qualified_name(struct scope_index *index, Dwarf_Die *die)
{
	Dwarf_Die declaration = *die;

	if (!dwarf_diename(die))
		return NULL;
	for (int i = 0; i < REFERENCE_LIMIT; i++)
		if (!die_follow(&declaration, DW_AT_abstract_origin) &&
		    !die_follow(&declaration, DW_AT_specification))
			break;

	AUTO_FREE char *name = must_exist(strndup(dwarf_diename(die), DEMANGLED_NAME_LIMIT));
	struct unit *unit = indexed(map_get_pointer(&index->by_handle, (uintptr_t)declaration.cu));

	for (struct container *outer = unit ? container_around(unit, (uintptr_t)declaration.addr) :
					      NULL;
	     outer; outer = container_around(unit, outer->start)) {
		int tag = dwarf_tag(&outer->die);
		const char *prefix = dwarf_diename(&outer->die);
		AUTO_FREE char *inner = TAKE(name);

		if (tag == DW_TAG_subprogram || (!prefix && tag != DW_TAG_namespace))
			return NULL;
		name = xasprintf("%.*s::%s", DEMANGLED_NAME_LIMIT,
				 prefix ?: "(anonymous namespace)", inner);
		if (strlen(name) > DEMANGLED_NAME_LIMIT)
			return NULL;
	}
	return TAKE(name);
}
