#include "analyze/db/spans.h"

#include <stdbool.h>

#include "schema/base/bits.h"

enum { PE_LIST_SPANS = 8 };

void spans_add(struct spans *spans, sqlite3_value *value)
{
	if (sqlite3_value_type(value) != SQLITE_NULL)
		vec_push(&spans->list, sqlite3_value_int64(value));
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

size_t spans_finish(struct spans *spans)
{
	return vec_sort_distinct(&spans->list, compare_numbers);
}

bool spans_write(const struct spans *spans, int64_t limit, sqlite3_str *text)
{
	const int64_t *numbers = spans->list.items;
	size_t first = 0, end;

	for (int64_t written = 0; first < spans->list.count; first = end, written++) {
		if (written && written == limit) {
			sqlite3_str_appendall(text, ",...");
			return false;
		}
		for (end = first + 1;
		     end < spans->list.count && numbers[end] - 1 == numbers[end - 1];)
			end++;
		sqlite3_str_appendf(text, first ? ",%lld" : "%lld", numbers[first]);
		if (end > first + 1)
			sqlite3_str_appendf(text, "-%lld", numbers[end - 1]);
	}
	return true;
}

void spans_write_pes(const struct spans *spans, sqlite3_str *text)
{
	sqlite3_str_appendall(text, spans->list.count == 1 ? "PE " : "PEs ");
	if (!spans_write(spans, PE_LIST_SPANS, text))
		sqlite3_str_appendf(text, " (%llu in all)", (uint64_t)spans->list.count);
}
