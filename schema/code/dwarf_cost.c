#include "schema/code/dwarf_cost.h"

#include <dwarf.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"
#include "schema/code/dies.h"

enum {
	/* libdw's own records. Each unit has a copy of the abbreviations, even if they share them.
	 */
	UNIT_COST = 2048,
	ABBREVIATION_BYTE_COST = 16,
	LINE_BYTE_COST = 32,
	/* Each of these slows every step past an entry or range. Compilers stay far below them. */
	ATTRIBUTE_LIMIT = 64,
	BASE_RUN_LIMIT = 64,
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

/* The size of the entry at C if it only sets the base address, and else 0. */
static size_t base_entry_size(struct cursor c, unsigned version, unsigned address_size)
{
	size_t start = c.offset;
	unsigned kind = version < 5 ? DW_RLE_end_of_list : cursor_u8(&c);

	if (kind == DW_RLE_base_addressx)
		for (unsigned i = 0; i < 10 && cursor_u8(&c) & 0x80; i++)
			;
	else if (kind == DW_RLE_base_address ||
		 (version < 5 && cursor_uint(&c, address_size) == low_bits(8 * address_size)))
		cursor_take(&c, address_size);
	else
		return 0;
	return c.failed ? 0 : c.offset - start;
}

/* dwarf_ranges() passes any number of such entries in one call, and a list can start anywhere. */
static bool has_long_base_run(struct cursor lists, unsigned version, unsigned address_size)
{
	uint8_t runs[32] = { 0 }; /* that start at the next few offsets */

	for (lists.offset = lists.size; lists.offset--;) {
		size_t size = base_entry_size(lists, version, address_size);
		unsigned run = size ? runs[(lists.offset + size) % COUNT_OF(runs)] + 1U : 0;

		if (run > BASE_RUN_LIMIT)
			return true;
		runs[lists.offset % COUNT_OF(runs)] = (uint8_t)run;
	}
	return false;
}

uint64_t dwarf_cost(Dwarf *dwarf, uint64_t limit)
{
	uint64_t cost =
		(uint64_t)dwarf_fuel(dwarf) + LINE_BYTE_COST * dwarf_section(dwarf, "line").size;

	for (unsigned address_size = 4; address_size <= 8 && cost <= limit; address_size += 4)
		if (has_long_base_run(dwarf_section(dwarf, "ranges"), 4, address_size) ||
		    has_long_base_run(dwarf_section(dwarf, "rnglists"), 5, address_size))
			return PAST_ANY_LIMIT;
	return cost + units_cost(dwarf, NULL, limit) + units_cost(dwarf, &(uint64_t){ 0 }, limit);
}
