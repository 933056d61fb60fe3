/* A set of integers that SQL's aggregates gather, and write as `0-2,4`. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "schema/base/alloc.h"

struct span {
	int64_t first, last;
};

/* All zeros is an empty one. */
struct spans {
	VEC(struct span) list;
};

void spans_add(struct spans *spans, int64_t number);
/* NULL adds nothing. */
void spans_add_value(struct spans *spans, sqlite3_value *value);
/* Sorts the spans, joins those that touch, and counts their numbers. Call it before those below. */
uint64_t spans_finish(struct spans *spans);

/* Stops after LIMIT spans, unless that is 0. */
void spans_write(const struct spans *spans, int64_t limit, sqlite3_str *text);
/* As `PE 2` or `PEs 0-1,3`. COUNT is from spans_finish(). */
void spans_write_pes(const struct spans *spans, uint64_t count, sqlite3_str *text);
