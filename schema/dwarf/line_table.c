#include "schema/dwarf/line_table.h"

#include <dwarf.h>
#include <limits.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"

enum { LNE_NVIDIA_INLINED_CALL = 0x90, LNE_NVIDIA_SET_FUNCTION_NAME = 0x91 };

struct line_reader {
	const struct line_sections *sections;
	struct line_table *table;
	unsigned version, offset_size;
	unsigned instruction_size, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts; /* from opcode 1 */
	uint32_t names_base;	       /* nvcc's: where its names start in .debug_str */
	struct line_row row;
	bool ends_prologue;
	size_t first_row, first_prologue_end; /* of the current sequence */
};

static const char *string_at(struct cursor strings, uint64_t offset)
{
	return offset < strings.size && !strings.data[strings.size - 1] ?
		       (const char *)strings.data + offset :
		       NULL;
}

/* One field of a DWARF 5 file entry: a string gives the file's name, and a number its folder. */
static struct line_file read_form(const struct line_reader *reader, struct cursor *c, uint64_t form)
{
	struct line_file value = { 0 };

	if (form == DW_FORM_string)
		value.name = cursor_string(c);
	else if (form == DW_FORM_line_strp || form == DW_FORM_strp)
		value.name = string_at(form == DW_FORM_strp ? reader->sections->strings :
							      reader->sections->line_strings,
				       cursor_uint(c, reader->offset_size));
	else if (form == DW_FORM_udata)
		value.folder = cursor_uleb(c);
	else if (form == DW_FORM_data1 || form == DW_FORM_data2)
		value.folder = cursor_uint(c, form == DW_FORM_data1 ? 1 : 2);
	else if (form == DW_FORM_data4 || form == DW_FORM_data8)
		value.folder = cursor_uint(c, form == DW_FORM_data4 ? 4 : 8);
	else if (form == DW_FORM_data16 || form == DW_FORM_block)
		cursor_take(c, form == DW_FORM_data16 ? 16 : cursor_uleb(c));
	else
		c->failed = true;
	return value;
}

/* DWARF 5's list of folders or of files. */
static void read_list(const struct line_reader *reader, struct cursor *c,
		      __typeof__(reader->table->files) *list)
{
	unsigned field_count = cursor_u8(c);
	struct cursor formats = *c;

	for (unsigned i = 0; i < 2 * field_count; i++)
		cursor_uleb(c);
	for (uint64_t left = cursor_uleb(c); left && field_count && !c->failed; left--) {
		struct line_file entry = { 0 };
		struct cursor format = formats;

		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&format);
			struct line_file value = read_form(reader, c, cursor_uleb(&format));

			if (content == DW_LNCT_path)
				entry.name = value.name;
			else if (content == DW_LNCT_directory_index)
				entry.folder = value.folder;
		}
		if (!c->failed)
			vec_push(list, entry);
	}
}

static void read_old_lists(struct line_table *table, struct cursor *c)
{
	vec_push(&table->folders, { .name = table->unit_folder });
	for (const char *name; *(name = cursor_string(c));)
		vec_push(&table->folders, { .name = name });
	vec_push(&table->files, { .name = NULL });
	for (const char *name; *(name = cursor_string(c));) {
		vec_push(&table->files, { name, cursor_uleb(c) });
		cursor_uleb(c); /* its time */
		cursor_uleb(c); /* its size */
	}
}

/* Leaves UNIT at the first instruction. */
static bool read_header(struct line_reader *reader, struct cursor *unit)
{
	reader->version = cursor_u16(unit);
	if (reader->version < 2 || reader->version > 5)
		return false;
	cursor_take(unit, reader->version == 5 ? 2 : 0); /* the sizes of an address's parts */

	struct cursor c = cursor_slice(unit, cursor_uint(unit, reader->offset_size));

	reader->instruction_size = cursor_u8(&c);
	cursor_take(&c, reader->version >= 4 ? 2 : 1); /* for VLIW machines, and for breakpoints */
	reader->line_base = (int)sign_extend(cursor_u8(&c), 8);
	reader->line_range = cursor_u8(&c);
	reader->opcode_base = cursor_u8(&c);
	reader->operand_counts = cursor_take(&c, reader->opcode_base - 1);
	if (c.failed || !reader->line_range)
		return false;
	if (reader->version == 5) {
		read_list(reader, &c, &reader->table->folders);
		read_list(reader, &c, &reader->table->files);
	} else {
		read_old_lists(reader->table, &c);
		reader->names_base = cursor_u32(&c);
	}
	return true;
}

static void add_row(struct line_reader *reader)
{
	vec_push(&reader->table->rows, reader->row);
	if (reader->ends_prologue)
		vec_push(&reader->table->prologue_ends, { reader->row.address });
	reader->ends_prologue = false;
}

static void begin_sequence(struct line_reader *reader)
{
	reader->first_row = reader->table->rows.count;
	reader->first_prologue_end = reader->table->prologue_ends.count;
	reader->ends_prologue = false;
	reader->row = (struct line_row){ .line = 1, .file = 1 };
}

static void end_sequence(struct line_reader *reader)
{
	struct line_table *table = reader->table;
	size_t first = reader->first_row, count = table->rows.count - first;
	uint64_t start = count ? table->rows.items[first].address : 0;

	/* The linker gives address 0 to the code that it discards. */
	if (start && start < reader->row.address) {
		vec_push(&table->sequences, { start, reader->row.address, first, count });
	} else {
		table->rows.count = first;
		table->prologue_ends.count = reader->first_prologue_end;
	}
	begin_sequence(reader);
}

static void run_extended(struct line_reader *reader, struct cursor operands)
{
	unsigned opcode = cursor_u8(&operands);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(reader);
	else if (opcode == DW_LNE_set_address)
		reader->row.address = cursor_uint(&operands, MIN(cursor_left(&operands), 8));
	if (opcode == LNE_NVIDIA_INLINED_CALL) {
		uint64_t number =
			cursor_uleb(&operands); /* of an earlier row of the sequence, from 1 */
		bool exists = number - 1 < reader->table->rows.count - reader->first_row;

		reader->row.call_site = exists ? (uint32_t)(reader->first_row + number) : 0;
	}
	if (opcode == LNE_NVIDIA_INLINED_CALL || opcode == LNE_NVIDIA_SET_FUNCTION_NAME)
		reader->row.name = reader->names_base + (uint32_t)cursor_uleb(&operands);
}

static void advance(struct line_reader *reader, uint64_t instructions)
{
	reader->row.address += instructions * reader->instruction_size;
}

static void run_standard(struct line_reader *reader, struct cursor *c, unsigned opcode)
{
	switch (opcode) {
	case 0:
		run_extended(reader, cursor_slice(c, cursor_uleb(c)));
		break;
	case DW_LNS_copy:
		add_row(reader);
		break;
	case DW_LNS_advance_pc:
		advance(reader, cursor_uleb(c));
		break;
	case DW_LNS_advance_line:
		reader->row.line += (uint32_t)cursor_sleb(c);
		break;
	case DW_LNS_set_file:
		reader->row.file = (uint32_t)cursor_uleb(c);
		break;
	case DW_LNS_const_add_pc:
		advance(reader, (UINT8_MAX - reader->opcode_base) / reader->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		reader->row.address += cursor_u16(c);
		break;
	case DW_LNS_set_prologue_end:
		reader->ends_prologue = true;
		break;
	default:
		for (unsigned i = 0; i < reader->operand_counts[opcode - 1]; i++)
			cursor_uleb(c);
	}
}

static void run_program(struct line_reader *reader, struct cursor *c)
{
	begin_sequence(reader);
	while (cursor_left(c)) {
		unsigned opcode = cursor_u8(c), special = opcode - reader->opcode_base;

		if (opcode < reader->opcode_base) {
			run_standard(reader, c, opcode);
			continue;
		}
		advance(reader, special / reader->line_range);
		reader->row.line += (uint32_t)reader->line_base + special % reader->line_range;
		add_row(reader);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct line_sequence *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->first, b->first);
}

DEFINE_ORDER(by_address, struct prologue_end, address)

size_t line_table_read(const struct line_sections *sections, uint64_t offset,
		       const char *unit_folder, struct line_table *table)
{
	struct line_reader reader = { sections, table, .offset_size = 4 };
	struct cursor section = sections->lines;

	cursor_seek(&section, offset);

	uint64_t size = cursor_u32(&section);

	if (size == UINT32_MAX) {
		size = cursor_u64(&section);
		reader.offset_size = 8;
	}

	struct cursor unit = cursor_slice(&section, size);

	table->unit_folder = unit_folder;
	if (read_header(&reader, &unit))
		run_program(&reader, &unit);
	vec_sort(&table->sequences, by_start);
	vec_sort(&table->prologue_ends, by_address);
	return section.failed ? 0 : section.offset - offset;
}

void line_table_deinit(struct line_table *table)
{
	free(table->folders.items);
	free(table->files.items);
	free(table->rows.items);
	free(table->sequences.items);
	free(table->prologue_ends.items);
}

char *line_table_path(const struct line_table *table, uint64_t number)
{
	const struct line_file *file =
		number < table->files.count ? &table->files.items[number] : NULL;

	if (!file || !file->name || file->folder >= table->folders.count)
		return NULL;

	const char *parts[] = { table->unit_folder, table->folders.items[file->folder].name };
	char *path = must_exist(strndup(file->name, PATH_MAX));

	/* Prepend folders until the path is absolute, but never a relative unit folder. */
	for (size_t i = COUNT_OF(parts); i-- && *path != '/';) {
		if (!parts[i] || (!i && *parts[i] != '/'))
			continue;

		AUTO_FREE char *inner = path;

		path = xasprintf("%.*s/%s", PATH_MAX, parts[i], inner);
	}
	return path;
}

const struct line_row *line_table_row(const struct line_table *table, uint64_t address)
{
	const struct line_sequence *sequence = vec_floor(&table->sequences, start, address);

	if (!sequence || address >= sequence->end)
		return NULL;

	const struct line_row *rows = table->rows.items + sequence->first;

	return &rows[partition_point(i, sequence->count - 1, rows[i + 1].address <= address)];
}
