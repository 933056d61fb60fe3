/* A set of integers that SQL's aggregates gather, and write as `0-2,4`. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "schema/base/alloc.h"

/* All zeros is an empty one. */
struct spans {
	VEC(int64_t) list;
};

/* NULL adds nothing. */
void spans_add(struct spans *spans, sqlite3_value *value);
/* Sorts the numbers, drops repeats and returns the count. Call it before writing. */
size_t spans_finish(struct spans *spans);
/* False if it stopped at LIMIT ranges. 0 is no limit. */
bool spans_write(const struct spans *spans, int64_t limit, sqlite3_str *text);
/* As `PE 2` or `PEs 0-1,3`. */
void spans_write_pes(const struct spans *spans, sqlite3_str *text);
