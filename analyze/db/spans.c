#include "analyze/db/spans.h"

#include <stdbool.h>

#include "schema/base/bits.h"

enum { PE_LIST_SPANS = 8 };

static bool continues(const struct span *span, int64_t number)
{
	return number >= span->first && (number <= span->last || number - 1 == span->last);
}

void spans_add(struct spans *spans, int64_t number)
{
	struct span *last = spans->list.count ? &spans->list.items[spans->list.count - 1] : NULL;

	if (last && continues(last, number))
		last->last = MAX(last->last, number);
	else
		vec_push(&spans->list, { number, number });
}

void spans_add_value(struct spans *spans, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_NULL)
		spans_add(spans, sqlite3_value_int64(value));
}

static int compare_spans(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->first, ((const struct span *)b)->first);
}

uint64_t spans_finish(struct spans *spans)
{
	size_t kept = 0;
	uint64_t count = 0;

	vec_sort(&spans->list, compare_spans);
	vec_each(span, &spans->list) {
		struct span *last = kept ? &spans->list.items[kept - 1] : NULL;

		if (last && continues(last, span->first))
			last->last = MAX(last->last, span->last);
		else
			spans->list.items[kept++] = *span;
	}
	spans->list.count = kept;
	vec_each(span, &spans->list)
		count += (uint64_t)span->last - (uint64_t)span->first + 1;
	return count;
}

void spans_write(const struct spans *spans, int64_t limit, sqlite3_str *text)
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

void spans_write_pes(const struct spans *spans, uint64_t count, sqlite3_str *text)
{
	sqlite3_str_appendall(text, count == 1 ? "PE " : "PEs ");
	spans_write(spans, PE_LIST_SPANS, text);
	if (spans->list.count > PE_LIST_SPANS)
		sqlite3_str_appendf(text, " (%llu in all)", count);
}
