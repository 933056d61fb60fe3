/* Location lists. libdw gives up on one positioned at the first AMD operation. */
#pragma once

#include "schema/dwarf/dies.h"

enum { LOCATION_LIST_LIMIT = 1 << 16 };

struct location_list {
	struct cursor entries;	 /* at the first */
	struct cursor addresses; /* the unit's part of .debug_addr */
	uint64_t base;
	unsigned version;
};

/* What the lists of one unit share. */
struct unit_lists {
	struct location_list all; /* its entries are the whole section */
	struct cursor info, offsets;
	uint8_t offset_size;
};

struct unit_lists unit_lists_of(Dwarf *dwarf, Dwarf_Die *unit);
/* The list that ATTRIBUTE names. It has no entries if that is of another form. */
struct location_list unit_lists_open(const struct unit_lists *lists,
				     const Dwarf_Attribute *attribute);

/* Consumes LIST, and returns the expression for ADDRESS, or an empty one. *COUNT gets the number of
 * entries. */
struct cursor location_list_find(struct location_list *list, uint64_t address, size_t *count);

/* Fails CURSOR if there is no such entry. */
uint64_t address_table_read(struct cursor addresses, uint64_t index, struct cursor *cursor);
