#include "analyze/nvidia/lines.h"

#include "schema/base/text.h"
#include "schema/dwarf/line_table.h"
#include "schema/gpu/image_parts.h"

/* With -lineinfo, a cubin has line tables but no DIEs that lead to them. */
struct cubin_lines {
	struct line_sections sections;
	VEC(struct line_table) tables;
};

static void read_tables(void *part, struct code_image *image)
{
	struct cubin_lines *lines = part;

	lines->sections.lines = image_section(image, ".debug_line").bytes;
	lines->sections.strings = image_section(image, ".debug_str").bytes;
	for (size_t offset = 0, size = 1; size && offset < lines->sections.lines.size;
	     offset += size)
		size = line_table_read(&lines->sections, offset, NULL,
				       vec_push(&lines->tables, { 0 }));
}

static void free_tables(void *part)
{
	struct cubin_lines *lines = part;

	vec_each(table, &lines->tables)
		line_table_deinit(table);
	free(lines->tables.items);
}

static struct source_line line_of(const struct line_table *table, const struct line_row *row)
{
	return (struct source_line){ line_table_path(table, row->file), row->line };
}

static void add_calls(const struct line_table *table, const struct line_row *row,
		      struct cursor names, struct symbolized *found)
{
	struct function_name real = found->calls[0].name;

	free(found->calls[0].line.file);
	for (found->count = 0; row->call_site; row = &table->rows.items[row->call_site - 1]) {
		struct cursor strings = names;

		cursor_seek(&strings, row->name);

		const char *name = cursor_string(&strings);

		if (found->count < INLINE_DEPTH_LIMIT - 1)
			found->calls[found->count++] =
				(struct source_call){ *name ? function_name_of_symbol(name) :
							      (struct function_name){ 0 },
						      line_of(table, row) };
	}
	found->calls[found->count++] = (struct source_call){ real, line_of(table, row) };
}

/* nvcc puts each static function in a namespace whose name holds a hash of the build. */
static void drop_internal_namespace(struct function_name *name)
{
	static const char prefix[] = "_INTERNAL_";
	char *start = name->scope && text_starts_with(name->scope, prefix) ?
			      strstr(name->full, prefix) :
			      NULL;
	const char *end = start ? strstr(start, "::") : NULL;

	if (!end)
		return;

	AUTO_FREE char *plain =
		xasprintf("%.*s%s", (int)(start - name->full), name->full, end + strlen("::"));

	function_name_deinit(name);
	*name = function_name_split(plain);
}

void nvidia_add_lines(struct code_image *image, uint64_t address, struct symbolized *found)
{
	const struct cubin_lines *lines =
		image_part(image, &image->own_lines, sizeof(*lines), read_tables, free_tables);
	const struct line_row *row = NULL;

	vec_each(table, &lines->tables)
		if (!found->chain.count && !row && (row = line_table_row(table, address)))
			add_calls(table, row, lines->sections.strings, found);
	for (size_t i = 0; i < found->count; i++)
		drop_internal_namespace(&found->calls[i].name);
}
