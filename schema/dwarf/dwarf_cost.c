#include "schema/dwarf/dwarf_cost.h"

#include <dwarf.h>

#include "schema/dwarf/dies.h"

enum {
	/* libdw's own records. Units that share abbreviations each get a copy. */
	UNIT_COST = 2048,
	ABBREVIATION_BYTE_COST = 16,
	LINE_BYTE_COST = 32,
	/* Each slows every step past an entry. Compilers stay far below this. */
	ATTRIBUTE_LIMIT = 64,
};

#define PAST_ANY_LIMIT (UINT64_C(1) << 60)

/* libdw would cut a large number short, and so read the rest differently. */
static uint64_t small_number(struct cursor *c)
{
	uint64_t number = cursor_uleb(c);

	c->failed |= number > UINT32_MAX;
	return number;
}

static void skip_attributes(struct cursor *c)
{
	for (unsigned count = 0; !c->failed; count++) {
		uint64_t name = small_number(c), form = small_number(c);

		if (!name && !form)
			return;
		if (form == DW_FORM_implicit_const)
			cursor_sleb(c);
		c->failed |= count == ATTRIBUTE_LIMIT;
	}
}

static uint64_t abbreviations_cost(struct cursor c, uint64_t offset)
{
	cursor_seek(&c, offset);
	while (cursor_left(&c) && c.data[c.offset]) {
		small_number(&c); /* its code */
		small_number(&c); /* its tag */
		cursor_u8(&c);	  /* whether it has children */
		skip_attributes(&c);
	}
	return c.failed ? PAST_ANY_LIMIT : ABBREVIATION_BYTE_COST * (c.offset - offset);
}

/* SIGNATURE is NULL for the units of .debug_info, and else they are those of .debug_types. */
static uint64_t units_cost(Dwarf *dwarf, uint64_t *signature, uint64_t limit)
{
	struct cursor abbreviations = dwarf_section(dwarf, "abbrev");
	uint64_t cost = 0;

	for (Dwarf_Off at = 0, table;
	     cost <= limit &&
	     !dwarf_next_unit(dwarf, at, &at, NULL, NULL, &table, NULL, NULL, signature, NULL);)
		cost += UNIT_COST + abbreviations_cost(abbreviations, table);
	return cost;
}

uint64_t dwarf_cost(Dwarf *dwarf, uint64_t limit)
{
	uint64_t cost =
		(uint64_t)dwarf_fuel(dwarf) + LINE_BYTE_COST * dwarf_section(dwarf, "line").size;

	return cost + units_cost(dwarf, NULL, limit) + units_cost(dwarf, &(uint64_t){ 0 }, limit);
}
