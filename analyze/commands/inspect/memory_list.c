#include "analyze/commands/inspect/memory_list.h"

#include <inttypes.h>

#include "analyze/commands/inspect/print.h"
#include "analyze/input/snapshot.h"
#include "schema/base/text.h"
#include "schema/dwarf/names.h"

static void print_range(const char *kind, const char *name, uint64_t address, uint64_t size)
{
	printf("  %-10s 0x%012" PRIx64 " ", kind, address);
	if (size)
		printf("%12" PRIu64, size);
	else
		printf("%12s", "?");
	print_line("%s%s", *name ? "  " : "", name);
}

static void list_variables(const struct loaded_code *object)
{
	size_t count;
	const struct code_symbol *symbols = code_image_symbols(object->image, &count);

	for (const struct code_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		if (symbol->kind != SYMBOL_DATA || text_ends_with(symbol->name, ".kd"))
			continue;

		AUTO_FREE char *name = name_demangle(symbol->name);

		print_range("device", name, object->bias + symbol->range.start, symbol->range.size);
	}
}

static void list_held_ranges(const struct dump_segments *segments)
{
	for (size_t first = 0, next; first < segments->count; first = next) {
		uint64_t start = segments->items[first].start, size = 0;

		for (next = first;
		     next < segments->count && segments->items[next].start == start + size; next++)
			size += segments->items[next].size;
		print_range("held", "", start, size);
	}
}

void print_memory_list(struct job *job, const struct chosen_snapshot *snapshot)
{
	printf("%s:\n  %-10s %-14s %12s  name\n", snapshot->label, "kind", "address", "bytes");
	each_row(row, job->db,
		 "SELECT 'region', name, address, size FROM regions WHERE snapshot_id = ?1 "
		 "UNION SELECT 'included', name, address, size FROM included_symbols "
		 "WHERE snapshot_id = ?1 "
		 "UNION SELECT 'argument', coalesce(a.name, 'arg' || a.position), a.value, 0 "
		 "FROM dispatches d JOIN kernel_arguments a USING (dispatch_id) "
		 "WHERE d.snapshot_id = ?1 AND a.kind = 'global_buffer' AND a.value <> 0 "
		 "ORDER BY 1 DESC, 3",
		 SQL_INT(snapshot->id))
		print_range(row_text(&row, 0), row_text(&row, 1), (uint64_t)row_int(&row, 2),
			    (uint64_t)row_int(&row, 3));
	vec_each(object, &snapshot->raw->code.objects)
		list_variables(object);
	list_held_ranges(&snapshot->raw->dump->segments);
}
