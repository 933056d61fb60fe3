#include "analyze/db/functions.h"

#include <stdbool.h>
#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"

enum { PE_LIST_SPANS = 8 };

struct span {
	int64_t first, last;
};

struct spans {
	VEC(struct span) list;
	int64_t limit; /* 0 for none */
};

static bool continues(const struct span *span, int64_t number)
{
	return number >= span->first && (number <= span->last || number - 1 == span->last);
}

static void ranges_step(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	struct spans *spans = must_exist(sqlite3_aggregate_context(context, sizeof(*spans)));
	struct span *last = spans->list.count ? &spans->list.items[spans->list.count - 1] : NULL;
	int64_t number = sqlite3_value_int64(arguments[0]);

	if (sqlite3_value_type(arguments[0]) == SQLITE_NULL)
		return;
	if (count > 1)
		spans->limit = sqlite3_value_int64(arguments[1]);
	if (last && continues(last, number))
		last->last = MAX(last->last, number);
	else
		vec_push(&spans->list, { number, number });
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->first, ((const struct span *)b)->first);
}

/* Sorts the spans, and joins those that touch. */
static void normalise(struct spans *spans)
{
	size_t kept = 0;

	vec_sort(&spans->list, compare_spans);
	vec_each(span, &spans->list) {
		struct span *last = kept ? &spans->list.items[kept - 1] : NULL;

		if (last && continues(last, span->first))
			last->last = MAX(last->last, span->last);
		else
			spans->list.items[kept++] = *span;
	}
	spans->list.count = kept;
}

static void append_spans(sqlite3_str *text, const struct spans *spans, int64_t limit)
{
	for (size_t i = 0; i < spans->list.count; i++) {
		const struct span *span = &spans->list.items[i];

		if (i && (int64_t)i == limit) {
			sqlite3_str_appendall(text, ",...");
			return;
		}
		sqlite3_str_appendf(text, i ? ",%lld" : "%lld", span->first);
		if (span->last > span->first)
			sqlite3_str_appendf(text, "-%lld", span->last);
	}
}

static void append_pe_list(sqlite3_str *text, const struct spans *spans)
{
	uint64_t total = 0;

	vec_each(span, &spans->list)
		total += (uint64_t)span->last - (uint64_t)span->first + 1;
	sqlite3_str_appendall(text, total == 1 ? "PE " : "PEs ");
	append_spans(text, spans, PE_LIST_SPANS);
	if (spans->list.count > PE_LIST_SPANS)
		sqlite3_str_appendf(text, " (%llu in all)", total);
}

static void finish_spans(sqlite3_context *context, bool as_pes)
{
	struct spans *spans = sqlite3_aggregate_context(context, 0);

	if (!spans || !spans->list.count)
		return;

	sqlite3_str *text = sqlite3_str_new(sqlite3_context_db_handle(context));

	normalise(spans);
	if (as_pes)
		append_pe_list(text, spans);
	else
		append_spans(text, spans, spans->limit);
	free(spans->list.items);
	sqlite3_result_text(context, sqlite3_str_finish(text), -1, sqlite3_free);
}

static void ranges_final(sqlite3_context *context)
{
	finish_spans(context, false);
}

static void pe_list_final(sqlite3_context *context)
{
	finish_spans(context, true);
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
	sqlite3_create_function(handle, "hex64", 1, flags, NULL, hex64, NULL, NULL);
	sqlite3_create_function(handle, "word_text", 2, flags, NULL, word_text, NULL, NULL);
	sqlite3_create_function(handle, "file_name", 1, flags, NULL, file_name, NULL, NULL);
	sqlite3_create_function(handle, "hash_text", 1, flags, NULL, hash_text, NULL, NULL);
}
