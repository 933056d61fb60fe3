#include "analyze/nvidia/lines.h"

#include <dwarf.h>
#include <limits.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"
#include "schema/base/text.h"
#include "schema/gpu/image_parts.h"

enum { NVIDIA_INLINED_CALL = 0x90, NVIDIA_SET_FUNCTION_NAME = 0x91 };

struct inline_row {
	uint64_t address;
	uint32_t line, file;	  /* the file is 1 + an index in the table's, or 0 */
	uint32_t call_site, name; /* 1 + an index in the table's rows, or 0; in .debug_str */
};

struct inline_sequence {
	uint64_t start, end;
	size_t first, count;
};

struct inline_file {
	const char *folder, *name; /* the folder may be NULL */
};

struct inline_table {
	struct cursor strings;
	VEC(struct inline_file) files;
	VEC(struct inline_row) rows;
	VEC(struct inline_sequence) sequences; /* by start */
};

/* The state machine of one unit. */
struct line_program {
	struct inline_table *table;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
	uint32_t names_base;
	size_t first_file, first_row;
	struct inline_row row; /* its file and call site count from the first of these */
};

static void read_files(struct line_program *program, struct cursor *header)
{
	VEC(const char *) folders = { 0 };

	for (const char *name; (name = cursor_string(header)) && *name;)
		vec_push(&folders, name);
	for (const char *name; (name = cursor_string(header)) && *name;) {
		uint64_t folder = cursor_uleb(header) - 1;

		cursor_uleb(header);
		cursor_uleb(header);
		vec_push(&program->table->files,
			 { folder < folders.count && *name != '/' ? folders.items[folder] : NULL,
			   name });
	}
	free(folders.items);
}

static bool read_header(struct line_program *program, struct cursor *unit)
{
	uint16_t version = cursor_u16(unit);
	struct cursor header = cursor_slice(unit, cursor_u32(unit));

	program->instruction_size = cursor_u8(&header);
	cursor_take(&header, version >= 4 ? 2 : 1);
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->opcode_base = cursor_u8(&header);
	program->operand_counts = cursor_take(&header, program->opcode_base - 1U);
	if (header.failed || version < 2 || version > 4 || !program->line_range)
		return false;
	read_files(program, &header);
	program->names_base = cursor_u32(&header);
	return true;
}

static void add_row(struct line_program *program)
{
	struct inline_table *table = program->table;
	struct inline_row row = program->row;
	size_t earlier = table->rows.count - program->first_row;

	row.file = row.file && row.file <= table->files.count - program->first_file ?
			   (uint32_t)program->first_file + row.file :
			   0;
	row.call_site = row.call_site && row.call_site <= earlier ?
				(uint32_t)program->first_row + row.call_site :
				0;
	row.name += program->names_base;
	vec_push(&table->rows, row);
}

/* Functions that were never loaded start at 0, and are dropped. */
static void end_sequence(struct line_program *program)
{
	struct inline_table *table = program->table;
	size_t first = program->first_row;

	if (first < table->rows.count && table->rows.items[first].address)
		vec_push(&table->sequences,
			 { table->rows.items[first].address, program->row.address, first,
			   table->rows.count - first });
	else
		table->rows.count = first;
	program->first_row = table->rows.count;
	program->row = (struct inline_row){ .line = 1, .file = 1 };
}

static void run_extended(struct line_program *program, struct cursor operation)
{
	uint8_t opcode = cursor_u8(&operation);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(program);
	if (opcode == DW_LNE_set_address)
		program->row.address = cursor_u64(&operation);
	if (opcode == NVIDIA_INLINED_CALL)
		program->row.call_site = (uint32_t)cursor_uleb(&operation);
	if (opcode == NVIDIA_INLINED_CALL || opcode == NVIDIA_SET_FUNCTION_NAME)
		program->row.name = (uint32_t)cursor_uleb(&operation);
}

static void run_standard(struct line_program *program, uint8_t opcode, struct cursor *c)
{
	struct inline_row *row = &program->row;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(program);
		break;
	case DW_LNS_advance_pc:
		row->address += cursor_uleb(c) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(c);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb(c);
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)(UINT8_MAX - program->opcode_base) / program->line_range *
				program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor_u16(c);
		break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb(c);
	}
}

static void read_unit(struct inline_table *table, struct cursor unit)
{
	struct line_program program = { table, .first_file = table->files.count,
					.first_row = table->rows.count,
					.row = { .line = 1, .file = 1 } };

	if (!read_header(&program, &unit))
		return;
	while (cursor_left(&unit) && !unit.failed) {
		uint8_t opcode = cursor_u8(&unit);
		unsigned special = (unsigned)opcode - program.opcode_base;

		if (!opcode) {
			run_extended(&program, cursor_slice(&unit, cursor_uleb(&unit)));
		} else if (opcode < program.opcode_base) {
			run_standard(&program, opcode, &unit);
		} else {
			program.row.address +=
				(uint64_t)special / program.line_range * program.instruction_size;
			program.row.line +=
				(uint32_t)program.line_base + special % program.line_range;
			add_row(&program);
		}
	}
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct inline_sequence *)left)->start,
		       ((const struct inline_sequence *)right)->start);
}

static void *table_create(struct code_image *image)
{
	struct inline_table *table = xcalloc(1, sizeof(*table));

	table->strings = image_section(image, ".debug_str").bytes;
	for (struct cursor c = image_section(image, ".debug_line").bytes;
	     cursor_left(&c) && !c.failed;)
		read_unit(table, cursor_slice(&c, cursor_u32(&c)));
	vec_sort(&table->sequences, compare_starts);
	return table;
}

static void table_destroy(void *part)
{
	struct inline_table *table = part;

	free(table->files.items);
	free(table->rows.items);
	free(table->sequences.items);
	free(table);
}

static struct source_line line_of(const struct inline_table *table, const struct inline_row *row)
{
	const struct inline_file *file = row->file ? &table->files.items[row->file - 1] : NULL;

	if (!file)
		return (struct source_line){ 0 };
	return (struct source_line){ xasprintf("%.*s%s%.*s", PATH_MAX, file->folder ?: "",
					       file->folder ? "/" : "", PATH_MAX, file->name),
				     row->line };
}

static void add_lines(struct code_image *image, uint64_t address, struct symbolized *found)
{
	const struct inline_table *table =
		image_part(image, &image->own_lines, table_create, table_destroy);
	const struct inline_sequence *sequence = vec_floor(&table->sequences, start, address);

	if (!sequence || address >= sequence->end)
		return;

	const struct inline_row *rows = table->rows.items + sequence->first;
	const struct inline_row *row =
		&rows[partition_point(i, sequence->count - 1, rows[i + 1].address <= address)];
	struct function_name real = found->calls[0].name;

	free(found->calls[0].line.file);
	for (found->count = 0; row->call_site; row = &table->rows.items[row->call_site - 1]) {
		struct cursor strings = table->strings;

		cursor_seek(&strings, row->name);

		const char *name = cursor_string(&strings);

		if (found->count < INLINE_DEPTH_LIMIT - 1)
			found->calls[found->count++] =
				(struct source_call){ name && *name ?
							      function_name_of_symbol(name) :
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
	if (!found->chain.count)
		add_lines(image, address, found);
	for (size_t i = 0; i < found->count; i++)
		drop_internal_namespace(&found->calls[i].name);
}
