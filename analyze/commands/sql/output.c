#include "analyze/commands/sql/output.h"

#include <math.h>
#include <string.h>

#include "analyze/report/json_text.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

enum {
	MEASURED_ROWS = 1000, /* a table's columns are as wide as these need */
	WIDTH_LIMIT = 120,    /* a longer value does not widen its column */
};

static char *hex_of_blob(const uint8_t *bytes, size_t size)
{
	char *text = xcalloc(size + 1, 2);

	for (size_t i = 0; i < size; i++)
		sprintf(&text[2 * i], "%02x", bytes[i]);
	return text;
}

/* A column of the current row. */
struct cell_value {
	int type;
	bool is_number;
	const char *text; /* NULL for NULL, and hex for a blob */
	char *hex;
};

static struct cell_value value_at(sqlite3_stmt *statement, int column)
{
	sqlite3_value *source = sqlite3_column_value(statement, column);
	struct cell_value value = { .type = sqlite3_value_type(source) };

	value.is_number = value.type == SQLITE_INTEGER || value.type == SQLITE_FLOAT;
	if (value.type == SQLITE_BLOB)
		value.hex = hex_of_blob(sqlite3_value_blob(source),
					(size_t)sqlite3_value_bytes(source));
	value.text = value.hex ?: (const char *)sqlite3_value_text(source);
	return value;
}

static void value_deinit(struct cell_value *value)
{
	free(value->hex);
}

/* Table */

struct cell {
	char *text;
	bool to_right;
};

struct output_column {
	int width;
	bool in_hex;
};

static bool reads_best_in_hex(const char *column)
{
	static const char *const endings[] = { "_address", "_bias", "_hash", "_mask", "_offset" };
	static const char *const names[] = { "address", "bias",	   "completion_signal", "exec",
					     "hash",	"kernarg", "kernel_entry",	"lanes",
					     "offset",	"pc",	   "exception_status" };

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (text_ends_with(column, endings[i]))
			return true;
	return array_find(name, names, strcasecmp(column, *name) == 0);
}

static struct cell table_cell(sqlite3_stmt *statement, int column, bool in_hex)
{
	CLEANUP(value_deinit) struct cell_value value = value_at(statement, column);

	if (in_hex && value.type == SQLITE_INTEGER)
		return (struct cell){ xasprintf("0x%llx", sqlite3_column_int64(statement, column)),
				      true };
	return (struct cell){ text_printable(value.text ?: "NULL"), value.is_number };
}

static int text_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void read_table_row(sqlite3_stmt *statement, const struct output_column *columns, int count,
			   struct cell *cells)
{
	for (int i = 0; i < count; i++)
		cells[i] = table_cell(statement, i, columns[i].in_hex);
}

static void print_spaces(FILE *out, int count)
{
	while (count-- > 0)
		putc_unlocked(' ', out);
}

/* Frees the cells' text. */
static void print_table_row(FILE *out, struct cell *cells, const struct output_column *columns,
			    int count)
{
	for (int i = 0; i < count; i++) {
		int padding = MAX(columns[i].width - text_width(cells[i].text), 0);
		int before = cells[i].to_right ? padding : 0;

		print_spaces(out, before);
		fputs_unlocked(cells[i].text, out);
		print_spaces(out, i + 1 < count ? padding - before + 2 : 0);
		free(cells[i].text);
	}
	putc_unlocked('\n', out);
}

static int print_table(FILE *out, sqlite3_stmt *statement)
{
	int count = sqlite3_column_count(statement), status = sqlite3_step(statement);

	if (status != SQLITE_ROW && status != SQLITE_DONE)
		return status;

	AUTO_FREE struct output_column *columns = xcalloc((size_t)count, sizeof(*columns));
	AUTO_FREE struct cell *cells = xcalloc((size_t)count * MEASURED_ROWS, sizeof(*cells));
	int rows = 2; /* the names, and a rule under them */

	for (int i = 0; i < count; i++) {
		cells[i].text = text_printable(sqlite3_column_name(statement, i));
		cells[count + i].text = xcalloc(WIDTH_LIMIT + 1, 1);
		columns[i].in_hex = reads_best_in_hex(cells[i].text);
	}
	for (; status == SQLITE_ROW && rows < MEASURED_ROWS; status = sqlite3_step(statement))
		read_table_row(statement, columns, count, &cells[count * rows++]);
	for (int i = 0; i < count; i++) {
		for (int row = 0; row < rows; row++)
			columns[i].width =
				MAX(columns[i].width, text_width(cells[count * row + i].text));
		columns[i].width = MIN(columns[i].width, WIDTH_LIMIT);
		memset(cells[count + i].text, '-', (size_t)columns[i].width);
	}
	for (int row = 0; row < rows; row++)
		print_table_row(out, &cells[count * row], columns, count);
	for (; status == SQLITE_ROW && !ferror(out); status = sqlite3_step(statement)) {
		read_table_row(statement, columns, count, cells);
		print_table_row(out, cells, columns, count);
	}
	return status;
}

/* CSV */

/* A spreadsheet would run text that starts like a formula, so that gets an apostrophe. */
static void print_csv_text(FILE *out, const char *raw)
{
	AUTO_FREE char *text = text_printable(raw);
	char first = text[strspn(text, " ")];
	bool quoted = !*text || strpbrk(text, "\",;");

	if (quoted)
		putc_unlocked('"', out);
	if (first && strchr("=+-@", first))
		putc_unlocked('\'', out);
	for (const char *c = text; *c; c++) {
		if (*c == '"')
			putc_unlocked('"', out);
		putc_unlocked(*c, out);
	}
	if (quoted)
		putc_unlocked('"', out);
}

static int print_csv(FILE *out, sqlite3_stmt *statement)
{
	int count = sqlite3_column_count(statement), status = sqlite3_step(statement);

	for (int i = 0; i < count && (status == SQLITE_ROW || status == SQLITE_DONE); i++) {
		print_csv_text(out, sqlite3_column_name(statement, i));
		putc_unlocked(i + 1 < count ? ',' : '\n', out);
	}
	for (; status == SQLITE_ROW && !ferror(out); status = sqlite3_step(statement)) {
		for (int i = 0; i < count; i++) {
			CLEANUP(value_deinit) struct cell_value value = value_at(statement, i);

			if (value.text && value.is_number)
				fputs_unlocked(value.text, out);
			else if (value.text)
				print_csv_text(out, value.text);
			putc_unlocked(i + 1 < count ? ',' : '\n', out);
		}
	}
	return status;
}

/* JSON */

static void print_json_value(FILE *out, sqlite3_stmt *statement, int column)
{
	CLEANUP(value_deinit) struct cell_value value = value_at(statement, column);

	if (!value.text)
		fputs_unlocked("null", out);
	else if (value.type == SQLITE_FLOAT && isinf(sqlite3_column_double(statement, column)))
		fputs(*value.text == '-' ? "-9e999" : "9e999", out);
	else if (value.is_number)
		fputs_unlocked(value.text, out);
	else
		json_print_string(out, value.text);
}

static int print_json(FILE *out, sqlite3_stmt *statement)
{
	int count = sqlite3_column_count(statement), status;
	size_t rows = 0;

	while ((status = sqlite3_step(statement)) == SQLITE_ROW && !ferror(out)) {
		fputs(rows++ ? ",\n{" : "[{", out);
		for (int i = 0; i < count; i++) {
			json_print_string(out, sqlite3_column_name(statement, i));
			putc_unlocked(':', out);
			print_json_value(out, statement, i);
			putc_unlocked(i + 1 < count ? ',' : '}', out);
		}
	}
	if (status == SQLITE_DONE)
		fputs(rows ? "]\n" : "[]\n", out);
	return status;
}

const struct output_format *output_format_find(const char *name)
{
	static const struct output_format formats[] = {
		{ "table", print_table },
		{ "csv", print_csv },
		{ "json", print_json },
	};

	return array_find(format, formats, strcasecmp(format->name, name) == 0);
}
