#include "analyze/db/columns.h"

#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/text.h"

static const struct {
	const char *table, *column;
	int64_t least, most;
} bounded_columns[] = {
	{ "snapshots", "pe", 0, JOB_PE_LIMIT - 1 },
	{ "snapshots", "pe_count", 0, JOB_PE_LIMIT },
	{ "snapshots", "rank", 0, JOB_PE_LIMIT - 1 },
	{ "snapshots", "rank_count", 0, JOB_PE_LIMIT },
	{ "snapshot_groups", "waiting", 0, UINT32_MAX },
	{ "snapshot_groups", "barrier", 0, UINT32_MAX },
	{ "snapshot_groups", "running", 0, UINT32_MAX },
	{ "snapshot_groups", "stopped", 0, UINT32_MAX },
	{ "snapshot_groups", "unknown", 0, UINT32_MAX },
	{ "snapshot_groups", "active_lanes", 0, UINT32_MAX },
	{ "shape_members", "wave_mask", 0, UINT32_MAX },
	{ "neighbours", "distance", INT32_MIN, INT32_MAX },
};

struct column_range column_range_of(const char *table, const char *column, const char *type)
{
	if (strcmp(type, "TEXT") == 0)
		return (struct column_range){ .is_text = true };
	for (size_t i = 0; i < COUNT_OF(bounded_columns); i++)
		if (strcmp(bounded_columns[i].column, column) == 0 &&
		    strcmp(bounded_columns[i].table, table) == 0)
			return (struct column_range){ false, bounded_columns[i].least,
						      bounded_columns[i].most };
	if (text_ends_with(column, "_count"))
		return (struct column_range){ false, INT32_MIN, UINT32_MAX };
	return (struct column_range){ false, INT64_MIN, INT64_MAX };
}
