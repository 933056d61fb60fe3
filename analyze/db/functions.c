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

static void ranges_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct number_ranges *ranges =
		must_exist(sqlite3_aggregate_context(context, sizeof(*ranges)));

	if (count > 1)
		ranges->limit = sqlite3_value_int64(arguments[1]);
	spans_add_value(&ranges->spans, arguments[0]);
}

/* Takes the spans. NULL, or none, gives NULL. */
static void give_ranges(sqlite3_context *context, struct number_ranges *ranges, bool as_pes)
{
	if (!ranges || !ranges->spans.list.count)
		return;

	sqlite3_str *text = sqlite3_str_new(sqlite3_context_db_handle(context));
	uint64_t count = spans_finish(&ranges->spans);

	if (ranges->noun)
		sqlite3_str_appendf(text, "%s%s ", ranges->noun, count > 1 ? "s" : "");
	if (as_pes)
		spans_write_pes(&ranges->spans, count, text);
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

static void bit_ranges(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct number_ranges ranges = { 0 };

	if (count > 1)
		ranges = (struct number_ranges){ .limit = 8, .noun = value_text(arguments[1]) };
	each_lane(bit, (uint64_t)sqlite3_value_int64(arguments[0]))
		spans_add(&ranges.spans, (int64_t)bit);
	give_ranges(context, &ranges, false);
}

static void format_integer(sqlite3_context *context, const char *format, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_NULL)
		sqlite3_result_text(context, sqlite3_mprintf(format, sqlite3_value_int64(value)),
				    -1, sqlite3_free);
}

static void hex64(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	(void)count;
	format_integer(context, "0x%llx", arguments[0]);
}

static void word_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	bool in_decimal = sqlite3_value_int(arguments[1]) ||
			  (uint64_t)sqlite3_value_int64(arguments[0]) <= UINT32_MAX;

	(void)count;
	format_integer(context, in_decimal ? "%lld" : "0x%llx", arguments[0]);
}

static void parameter_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const char *kind = value_text(arguments[1]);
	bool in_decimal = strcmp(kind, "signed") == 0 ||
			  (strcmp(kind, "unsigned") == 0 &&
			   (uint64_t)sqlite3_value_int64(arguments[0]) <= UINT32_MAX);

	(void)count;
	format_integer(context, in_decimal ? "%lld" : "0x%llx", arguments[0]);
}

static void any_bits_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	int64_t *bits = must_exist(sqlite3_aggregate_context(context, sizeof(*bits)));

	(void)count;
	*bits |= sqlite3_value_int64(arguments[0]);
}

static void any_bits_final(sqlite3_context *context)
{
	const int64_t *bits = sqlite3_aggregate_context(context, 0);

	sqlite3_result_int64(context, bits ? *bits : 0);
}

/* Each character of an operator names an order that satisfies it. */
static void compare(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	int64_t left = sqlite3_value_int64(arguments[0]), right = sqlite3_value_int64(arguments[2]);
	const char *op = value_text(arguments[1]);

	for (int i = 0; i < count; i++)
		if (sqlite3_value_type(arguments[i]) == SQLITE_NULL)
			return;
	sqlite3_result_int(context, strchr(strcmp(op, "!=") == 0 ? "<>" : op,
					   "<=>"[1 + COMPARE(left, right)]) != NULL);
}

static void sentence(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const unsigned char *text = sqlite3_value_text(arguments[0]);

	(void)count;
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

static void list_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct short_list *list = must_exist(sqlite3_aggregate_context(context, sizeof(*list)));

	(void)count;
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

static void hash_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const unsigned char *text = sqlite3_value_text(arguments[0]);

	(void)count;
	if (text)
		sqlite3_result_int64(
			context,
			(int64_t)hash_bytes(0, text, (size_t)sqlite3_value_bytes(arguments[0])));
}

static void file_name(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const char *path = (const char *)sqlite3_value_text(arguments[0]);

	(void)count;
	if (path)
		sqlite3_result_text(context, basename(path), -1, SQLITE_TRANSIENT);
}

void add_general_functions(sqlite3 *handle)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

	sqlite3_create_function(handle, "ranges", 1, flags, NULL, NULL, ranges_step, ranges_final);
	sqlite3_create_function(handle, "ranges", 2, flags, NULL, NULL, ranges_step, ranges_final);
	sqlite3_create_function(handle, "pe_list", 1, flags, NULL, NULL, ranges_step,
				pe_list_final);
	sqlite3_create_function(handle, "bit_ranges", 1, flags, NULL, bit_ranges, NULL, NULL);
	sqlite3_create_function(handle, "bit_ranges", 2, flags, NULL, bit_ranges, NULL, NULL);
	sqlite3_create_function(handle, "hex64", 1, flags, NULL, hex64, NULL, NULL);
	sqlite3_create_function(handle, "word_text", 2, flags, NULL, word_text, NULL, NULL);
	sqlite3_create_function(handle, "parameter_text", 2, flags, NULL, parameter_text, NULL,
				NULL);
	sqlite3_create_function(handle, "any_bits", 1, flags, NULL, NULL, any_bits_step,
				any_bits_final);
	sqlite3_create_function(handle, "compare", 3, flags, NULL, compare, NULL, NULL);
	sqlite3_create_function(handle, "sentence", 1, flags, NULL, sentence, NULL, NULL);
	sqlite3_create_function(handle, "list_of", 3, flags, NULL, NULL, list_step, list_final);
	sqlite3_create_function(handle, "file_name", 1, flags, NULL, file_name, NULL, NULL);
	sqlite3_create_function(handle, "hash_text", 1, flags, NULL, hash_text, NULL, NULL);
}
