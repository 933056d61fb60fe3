#include "analyze/db/functions.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "analyze/db/database.h"
#include "analyze/db/spans.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"

struct number_ranges {
	struct spans spans;
	int64_t limit;	  /* 0 for none */
	const char *noun; /* to put in front; NULL for none */
};

SQL_FUNCTION(ranges_step)
{
	struct number_ranges *ranges =
		must_exist(sqlite3_aggregate_context(context, sizeof(*ranges)));

	if (count > 1)
		ranges->limit = sqlite3_value_int64(arguments[1]);
	spans_add(&ranges->spans, arguments[0]);
}

/* Takes the spans. NULL, or none, gives NULL. */
static void give_ranges(sqlite3_context *context, struct number_ranges *ranges, bool as_pes)
{
	if (!ranges || !ranges->spans.list.count)
		return;

	sqlite3_str *text = sqlite3_str_new(sqlite3_context_db_handle(context));
	size_t count = spans_finish(&ranges->spans);

	if (ranges->noun)
		sqlite3_str_appendf(text, "%s%s ", ranges->noun, count > 1 ? "s" : "");
	if (as_pes)
		spans_write_pes(&ranges->spans, text);
	else
		spans_write(&ranges->spans, ranges->limit, text);
	free(ranges->spans.list.items);
	sqlite3_result_text(context, sqlite3_str_finish(text), -1, sqlite3_free);
}

static void ranges_final(sqlite3_context *context)
{
	give_ranges(context, sqlite3_aggregate_context(context, 0), false);
}

static void pe_list_final(sqlite3_context *context)
{
	give_ranges(context, sqlite3_aggregate_context(context, 0), true);
}

SQL_FUNCTION(bit_ranges)
{
	struct number_ranges ranges = { 0 };

	if (count > 1)
		ranges = (struct number_ranges){ .limit = 8, .noun = value_text(arguments[1]) };
	each_lane(bit, (uint64_t)sqlite3_value_int64(arguments[0]))
		vec_push(&ranges.spans.list, (int64_t)bit);
	give_ranges(context, &ranges, false);
}

static void format_integer(sqlite3_context *context, const char *format, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_NULL)
		sqlite3_result_text(context, sqlite3_mprintf(format, sqlite3_value_int64(value)),
				    -1, sqlite3_free);
}

SQL_FUNCTION(hex64)
{
	format_integer(context, "0x%llx", arguments[0]);
}

SQL_FUNCTION(word_text)
{
	bool in_decimal = sqlite3_value_int(arguments[1]) ||
			  (uint64_t)sqlite3_value_int64(arguments[0]) <= UINT32_MAX;

	format_integer(context, in_decimal ? "%lld" : "0x%llx", arguments[0]);
}

SQL_FUNCTION(parameter_text)
{
	const char *kind = value_text(arguments[1]);
	bool in_decimal = strcmp(kind, "signed") == 0 ||
			  (strcmp(kind, "unsigned") == 0 &&
			   (uint64_t)sqlite3_value_int64(arguments[0]) <= UINT32_MAX);

	format_integer(context, in_decimal ? "%lld" : "0x%llx", arguments[0]);
}

SQL_FUNCTION(any_bits_step)
{
	int64_t *bits = must_exist(sqlite3_aggregate_context(context, sizeof(*bits)));

	*bits |= sqlite3_value_int64(arguments[0]);
}

static void any_bits_final(sqlite3_context *context)
{
	const int64_t *bits = sqlite3_aggregate_context(context, 0);

	sqlite3_result_int64(context, bits ? *bits : 0);
}

/* "<=" holds if the order is '<' or '=', and so on. "!=" is read as "<>". */
SQL_FUNCTION(compare)
{
	int64_t left = sqlite3_value_int64(arguments[0]), right = sqlite3_value_int64(arguments[2]);
	const char *op = value_text(arguments[1]);

	for (int i = 0; i < count; i++)
		if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			return;
	sqlite3_result_int(context, strchr(strcmp(op, "!=") == 0 ? "<>" : op,
					   "<=>"[1 + COMPARE(left, right)]) != NULL);
}

SQL_FUNCTION(sentence)
{
	const unsigned char *text = sqlite3_value_text(arguments[0]);

	if (text && *text)
		sqlite3_result_text(context, sqlite3_mprintf("%c%s", toupper(*text), text + 1), -1,
				    sqlite3_free);
	else
		sqlite3_result_value(context, arguments[0]);
}

struct short_list {
	sqlite3_str *text;
	int64_t count, limit;
};

SQL_FUNCTION(list_step)
{
	struct short_list *list = must_exist(sqlite3_aggregate_context(context, sizeof(*list)));

	if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
		return;
	list->text = list->text ?: sqlite3_str_new(sqlite3_context_db_handle(context));
	list->limit = sqlite3_value_int64(arguments[2]);
	if (list->count++ < list->limit)
		sqlite3_str_appendf(list->text, "%s%s",
				    list->count > 1 ? value_text(arguments[1]) : "",
				    value_text(arguments[0]));
}

static void list_final(sqlite3_context *context)
{
	struct short_list *list = sqlite3_aggregate_context(context, 0);

	if (!list || !list->text)
		return;
	if (list->limit > 0 && list->count > list->limit)
		sqlite3_str_appendf(list->text, " (and %lld more)", list->count - list->limit);
	sqlite3_result_text(context, sqlite3_str_finish(list->text), -1, sqlite3_free);
}

SQL_FUNCTION(hash_text)
{
	const unsigned char *text = sqlite3_value_text(arguments[0]);

	if (text)
		sqlite3_result_int64(
			context,
			(int64_t)hash_bytes(0, text, (size_t)sqlite3_value_bytes(arguments[0])));
}

SQL_FUNCTION(file_name)
{
	const char *path = (const char *)sqlite3_value_text(arguments[0]);

	if (path)
		sqlite3_result_text(context, basename(path), -1, SQLITE_TRANSIENT);
}

const struct sql_function general_functions[] = {
	{ "ranges", 1, ranges_step, ranges_final },
	{ "ranges", 2, ranges_step, ranges_final },
	{ "pe_list", 1, ranges_step, pe_list_final },
	{ "bit_ranges", 1, bit_ranges, NULL },
	{ "bit_ranges", 2, bit_ranges, NULL },
	{ "hex64", 1, hex64, NULL },
	{ "word_text", 2, word_text, NULL },
	{ "parameter_text", 2, parameter_text, NULL },
	{ "any_bits", 1, any_bits_step, any_bits_final },
	{ "compare", 3, compare, NULL },
	{ "sentence", 1, sentence, NULL },
	{ "list_of", 3, list_step, list_final },
	{ "file_name", 1, file_name, NULL },
	{ "hash_text", 1, hash_text, NULL },
	{ 0 },
};

void add_functions(sqlite3 *handle, const struct sql_function *functions)
{
	for (const struct sql_function *f = functions; f->name; f++)
		sqlite3_create_function(
			handle, f->name, f->argument_count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
			NULL, f->finish ? NULL : f->run, f->finish ? f->run : NULL, f->finish);
}
