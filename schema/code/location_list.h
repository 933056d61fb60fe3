/* The raw bytes of a location. libdw gives up on a list at its first AMD operation. */
#pragma once

#include "schema/base/cursor.h"

enum { LOCATION_LIST_LIMIT = 1 << 16 };

struct location_list {
	struct cursor entries;	 /* at the first */
	struct cursor addresses; /* the unit's part of .debug_addr */
	uint64_t base;
	unsigned version;
};

/* The expression for ADDRESS, or an empty one. *COUNT gets how many the list has. LIST is used up.
 */
struct cursor location_list_find(struct location_list *list, uint64_t address, size_t *count);

/* Fails CURSOR if there is no such entry. */
uint64_t address_table_read(struct cursor addresses, uint64_t index, struct cursor *cursor);
