#include "schema/code/lines.h"

#include <dwarf.h>
#include <limits.h>

#include "schema/base/alloc.h"
#include "schema/base/search.h"

static char *full_path(Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!file)
		return NULL;
	if (*file == '/' || !folder || *folder != '/')
		return xasprintf("%.*s", PATH_MAX, file);
	return xasprintf("%.*s/%.*s", PATH_MAX, folder, PATH_MAX, file);
}

struct source_line lines_at(Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (!row || dwarf_lineno(row, &line))
		return (struct source_line){ 0 };
	return (struct source_line){ full_path(unit, dwarf_linesrc(row, NULL, NULL)),
				     (uint32_t)line };
}

struct source_line lines_call_site(Dwarf_Die *unit, Dwarf_Die instance)
{
	struct source_line site = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(&instance, DW_AT_call_line, &attribute), &number))
		site.line = (uint32_t)number;
	if (!dwarf_formudata(dwarf_attr(&instance, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		site.file = full_path(unit, dwarf_filesrc(files, number, NULL, NULL));
	return site;
}

static uint64_t row_address(Dwarf_Lines *rows, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
	return address;
}

bool lines_in_prologue(Dwarf_Die *unit, uint64_t entry, uint64_t address)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(unit, &rows, &count))
		return true;
	for (size_t row = partition_point(i, count, row_address(rows, i) < entry);
	     row < count && row_address(rows, row) <= address; row++) {
		bool ends_prologue;

		if (!dwarf_lineprologueend(dwarf_onesrcline(rows, row), &ends_prologue) &&
		    ends_prologue)
			return false;
	}
	return true;
}
