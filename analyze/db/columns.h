/* What a column of a loaded table may hold. SQLite accepts any value in any column, but the checks
 * use some as loop bounds and sum others, so those need limits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { JOB_PE_LIMIT = 1 << 18 };

struct column_range {
	bool is_text;
	int64_t least, most; /* of an integer */
};

/* TYPE is the one that the column is declared with. */
struct column_range column_range_of(const char *table, const char *column, const char *type);

static inline bool column_takes_integer(const struct column_range *range, int64_t value)
{
	return !range->is_text && value >= range->least && value <= range->most;
}
