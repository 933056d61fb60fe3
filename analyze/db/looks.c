#include "analyze/db/looks.h"

#include <string.h>

#include "analyze/db/names.h"
#include "schema/base/text.h"

#define EARLIER "SELECT snapshot_id FROM main.snapshots WHERE sample = 0"
#define IDS_IN(id, table)                                                                  \
	{                                                                                  \
		id, "SELECT " id " FROM main." table " WHERE snapshot_id IN (" EARLIER ")" \
	}
/* Selects the ids that only earlier looks use, for rows that looks may share. */
#define IDS_ONLY_IN(id, table)                                             \
	{                                                                  \
		id, "SELECT " id " FROM main." table                       \
		    " GROUP BY 1 HAVING min(snapshot_id IN (" EARLIER "))" \
	}

/* A table is filtered by the first of these columns that it has. */
static const struct {
	const char *column, *hidden;
} keys[] = {
	{ "snapshot_id", EARLIER },
	IDS_IN("workgroup_id", "workgroups"),
	IDS_IN("dispatch_id", "dispatches"),
	IDS_IN("class_id", "wave_classes"),
	IDS_IN("wait_set_id", "wait_runs"),
	IDS_ONLY_IN("round_id", "round_members"),
	IDS_ONLY_IN("group_id", "snapshot_groups"),
};

static void write_filter(struct db *db, const char *table, sqlite3_str *script)
{
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		if (!has_column(db, table, keys[i].column))
			continue;
		sqlite3_str_appendf(script,
				    "CREATE TEMP VIEW IF NOT EXISTS \"%w\" AS SELECT * FROM "
				    "main.\"%w\" WHERE (%s IN (%s)) IS NOT 1;",
				    table, table, keys[i].column, keys[i].hidden);
		return;
	}
}

void hide_earlier_looks(struct db *db)
{
	static const char view[] = "CREATE VIEW ";

	if (!db_int(db, "SELECT EXISTS (" EARLIER ")"))
		return;

	sqlite3_str *script = sqlite3_str_new(db->handle);

	/* A view reads the tables of its own schema, so each is declared again over the filters. */
	each_row(row, db, "SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'view')") {
		if (text_starts_with(row_text(&row, 1), view))
			sqlite3_str_appendf(script, "CREATE TEMP VIEW IF NOT EXISTS %s\n;",
					    row_text(&row, 1) + strlen(view));
		else
			write_filter(db, row_text(&row, 0), script);
	}

	char *text = must_exist(sqlite3_str_finish(script));

	db_exec(db, "%s", text);
	sqlite3_free(text);
}
