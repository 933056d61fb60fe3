#include "analyze/amdgpu/unwind/location_list.h"

#include <dwarf.h>

enum entry_kind { ENTRY_END, ENTRY_BASE, ENTRY_RANGE, ENTRY_DEFAULT };

/* The part of a section that starts where the unit's attribute says. */
static struct cursor unit_table(Dwarf_Die *unit, struct cursor section, unsigned base_name)
{
	Dwarf_Word base;

	if (!die_number(unit, base_name, &base))
		return (struct cursor){ 0 };
	cursor_seek(&section, base);
	return cursor_slice(&section, cursor_left(&section));
}

struct unit_lists unit_lists_of(Dwarf *dwarf, Dwarf_Die *unit)
{
	struct unit_lists lists = {
		.all.addresses = unit_table(unit, dwarf_section(dwarf, "addr"), DW_AT_addr_base),
		.info = dwarf_section(dwarf, "info"),
		.offsets = unit_table(unit, dwarf_section(dwarf, "loclists"), DW_AT_loclists_base),
		.offset_size = 4,
	};
	Dwarf_Half version = 0;

	dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, &lists.offset_size);
	dwarf_lowpc(unit, &lists.all.base);
	lists.all.version = version;
	lists.all.entries = dwarf_section(dwarf, version >= 5 ? "loclists" : "loc");
	return lists;
}

struct location_list unit_lists_open(const struct unit_lists *lists,
				     const Dwarf_Attribute *attribute)
{
	struct location_list list = lists->all;
	struct cursor info = lists->info;
	unsigned form = attribute->form;

	/* Only some versions of libdw resolve DW_FORM_loclistx, so read the attribute's bytes. */
	cursor_seek(&info, (uintptr_t)attribute->valp - (uintptr_t)info.data);
	if (form == DW_FORM_loclistx) {
		list.entries = lists->offsets;
		cursor_seek(&list.entries, cursor_uleb(&info) * lists->offset_size);
		cursor_seek(&list.entries, cursor_uint(&list.entries, lists->offset_size));
	} else if (form == DW_FORM_sec_offset || (form == DW_FORM_data4 && list.version < 4)) {
		cursor_seek(&list.entries, cursor_uint(&info, lists->offset_size));
	} else {
		list.entries.failed = true;
	}
	list.entries.failed |= info.failed;
	return list;
}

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

static enum entry_kind read_version_5(struct location_list *list, unsigned code, uint64_t *start,
				      uint64_t *end)
{
	struct cursor *c = &list->entries;

	switch (code) {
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
		enum entry_kind kind = is_new ? read_version_5(list, cursor_u8(c), &start, &end) :
						read_version_4(list, &start, &end);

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
