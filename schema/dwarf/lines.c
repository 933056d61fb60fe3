#include "schema/dwarf/lines.h"

#include <dwarf.h>

#include "schema/base/map.h"
#include "schema/base/search.h"
#include "schema/dwarf/dies.h"
#include "schema/dwarf/line_table.h"

struct lines {
	struct line_sections sections;
	struct map tables; /* by offset */
	size_t bytes_read; /* past the section's size only if tables overlap */
};

struct lines *lines_create(Dwarf *dwarf)
{
	struct lines *lines = xcalloc(1, sizeof(*lines));

	lines->sections = (struct line_sections){ dwarf_section(dwarf, "line"),
						  dwarf_section(dwarf, "line_str"),
						  dwarf_section(dwarf, "str") };
	return lines;
}

static void table_destroy(void *table)
{
	line_table_deinit(table);
	free(table);
}

void lines_destroy(struct lines *lines)
{
	if (lines)
		map_deinit_freeing(&lines->tables, table_destroy);
	free(lines);
}

static const struct line_table *table_of(struct lines *lines, Dwarf_Die *unit)
{
	static const struct line_table empty;
	Dwarf_Attribute folder;
	Dwarf_Word offset;

	if (!die_number(unit, DW_AT_stmt_list, &offset))
		return &empty;

	struct line_table *table = map_get_pointer(&lines->tables, offset);

	if (table || lines->bytes_read >= lines->sections.lines.size)
		return table ?: &empty;
	table = xcalloc(1, sizeof(*table));
	lines->bytes_read +=
		line_table_read(&lines->sections, offset,
				dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &folder)), table);
	map_put_pointer(&lines->tables, offset, table);
	return table;
}

struct source_line lines_at(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
	const struct line_table *table = table_of(lines, unit);
	const struct line_row *row = line_table_row(table, address);

	return row ? (struct source_line){ line_table_path(table, row->file), row->line } :
		     (struct source_line){ 0 };
}

struct source_line lines_call_site(struct lines *lines, Dwarf_Die *unit, Dwarf_Die instance)
{
	struct source_line site = { 0 };
	Dwarf_Word number;

	if (die_number(&instance, DW_AT_call_line, &number))
		site.line = (uint32_t)number;
	if (die_number(&instance, DW_AT_call_file, &number))
		site.file = line_table_path(table_of(lines, unit), number);
	return site;
}

bool lines_in_prologue(struct lines *lines, Dwarf_Die *unit, uint64_t entry, uint64_t address)
{
	const struct line_table *table = table_of(lines, unit);
	const struct prologue_end *last = vec_floor(&table->prologue_ends, address, address);

	return !last || last->address < entry;
}
