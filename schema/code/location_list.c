#include "schema/code/location_list.h"

#include <dwarf.h>

enum entry_kind { ENTRY_END, ENTRY_BASE, ENTRY_RANGE, ENTRY_DEFAULT };

uint64_t address_table_read(struct cursor addresses, uint64_t index, struct cursor *cursor)
{
	if (index >= addresses.size / sizeof(uint64_t)) {
		cursor->failed = true;
		return 0;
	}
	cursor_seek(&addresses, index * sizeof(uint64_t));
	return cursor_u64(&addresses);
}

static uint64_t indexed_address(struct location_list *list)
{
	return address_table_read(list->addresses, cursor_uleb(&list->entries), &list->entries);
}

static enum entry_kind read_version_5(struct location_list *list, uint64_t *start, uint64_t *end)
{
	struct cursor *c = &list->entries;

	switch (cursor_u8(c)) {
	case DW_LLE_base_addressx:
		list->base = indexed_address(list);
		return ENTRY_BASE;
	case DW_LLE_base_address:
		list->base = cursor_u64(c);
		return ENTRY_BASE;
	case DW_LLE_startx_endx:
		*start = indexed_address(list);
		*end = indexed_address(list);
		return ENTRY_RANGE;
	case DW_LLE_startx_length:
		*start = indexed_address(list);
		*end = *start + cursor_uleb(c);
		return ENTRY_RANGE;
	case DW_LLE_offset_pair:
		*start = list->base + cursor_uleb(c);
		*end = list->base + cursor_uleb(c);
		return ENTRY_RANGE;
	case DW_LLE_start_end:
		*start = cursor_u64(c);
		*end = cursor_u64(c);
		return ENTRY_RANGE;
	case DW_LLE_start_length:
		*start = cursor_u64(c);
		*end = *start + cursor_uleb(c);
		return ENTRY_RANGE;
	case DW_LLE_default_location:
		return ENTRY_DEFAULT;
	default:
		return ENTRY_END;
	}
}

static enum entry_kind read_version_4(struct location_list *list, uint64_t *start, uint64_t *end)
{
	uint64_t first = cursor_u64(&list->entries), second = cursor_u64(&list->entries);

	if (first == UINT64_MAX) {
		list->base = second;
		return ENTRY_BASE;
	}
	*start = list->base + first;
	*end = list->base + second;
	return first || second ? ENTRY_RANGE : ENTRY_END;
}

struct cursor location_list_find(struct location_list *list, uint64_t address, size_t *count)
{
	struct cursor found = { 0 }, fallback = { 0 }, *c = &list->entries;
	bool is_new = list->version >= 5;

	*count = 0;
	for (size_t i = 0; i < LOCATION_LIST_LIMIT && !c->failed; i++) {
		uint64_t start = 0, end = 0;
		enum entry_kind kind =
			(is_new ? read_version_5 : read_version_4)(list, &start, &end);

		if (kind == ENTRY_END && !c->failed)
			return found.data ? found : fallback;
		if (kind == ENTRY_BASE)
			continue;

		struct cursor expression = cursor_slice(c, is_new ? cursor_uleb(c) : cursor_u16(c));

		++*count;
		if (kind == ENTRY_DEFAULT)
			fallback = expression;
		else if (!found.data && start <= address && address < end)
			found = expression;
	}
	return (struct cursor){ 0 };
}
