#include "analyze/db/merge.h"

#include <string.h>

#include "analyze/db/saved.h"
#include "schema/base/bits.h"

enum { SMALLEST_ROW_SIZE = 4 };

/* A stack or group that is new to the database. */
struct new_shared_id {
	enum id_kind kind;
	uint64_t hash;
	int64_t id;
};

struct merge {
	struct db *db, *saved;
	const struct ids *before;
	int64_t last[ID_KINDS];
	struct map renumbered[ID_KINDS]; /* for stacks and groups */
	VEC(struct new_shared_id) new_ids;
	/* B-tree pages that form a cycle would otherwise yield rows without end. */
	int64_t bytes_left;
	const char *readable_table;
};

static void merge_deinit(struct merge *merge)
{
	for (size_t kind = 0; kind < ID_KINDS; kind++)
		map_deinit(&merge->renumbered[kind]);
	free(merge->new_ids.items);
	db_close(merge->saved);
}

static int allow_plain_reads(void *context, int action, const char *table, const char *column,
			     const char *database, const char *view)
{
	const struct merge *merge = context;

	(void)column, (void)database;
	if (view || (action != SQLITE_SELECT && action != SQLITE_READ))
		return SQLITE_DENY;
	return action == SQLITE_READ && strcasecmp(table, merge->readable_table) != 0 ?
		       SQLITE_DENY :
		       SQLITE_OK;
}

/* A query for our columns, with the default for those that the saved table lacks or computes.
 * *SELECT stays NULL if there is no such table. */
static struct error *plan_select(struct db *db, struct db *saved, const struct table *table,
				 char **select)
{
	int64_t kinds = db_int(saved,
			       "SELECT max(1 + (sql NOT LIKE 'CREATE TABLE %')) FROM sqlite_master "
			       "WHERE name = ? COLLATE NOCASE AND type IN ('table', 'view')",
			       SQL_TEXT(table->name));
	AUTO_FREE char *pragma = xasprintf("PRAGMA table_xinfo(%s)", table->name);
	AUTO_FREE bool *stored = xcalloc(table->columns.count, sizeof(bool));

	if (kinds != 1)
		return kinds ? error_new("%s is not a plain table", table->name) : db_check(saved);
	each_row(row, saved, pragma) {
		int column = table_column(table, row_text(&row, 1));

		if (column >= 0 && row_int(&row, 6) == 0)
			stored[column] = true;
	}

	sqlite3_str *text = sqlite3_str_new(saved->handle);

	for (size_t i = 0; i < table->columns.count; i++) {
		sqlite3_str_appendall(text, i ? ", " : "SELECT ");
		if (stored[i]) {
			sqlite3_str_appendf(text, "\"%w\"", table->columns.items[i]);
			continue;
		}
		each_row(row, db, "SELECT dflt_value FROM pragma_table_info(?) WHERE cid = ?",
			 SQL_TEXT(table->name), SQL_INT(i))
			sqlite3_str_appendall(text, row_text(&row, 0) ?: "NULL");
	}
	sqlite3_str_appendf(text, " FROM %s NOT INDEXED", table->name);
	*select = must_exist(sqlite3_str_finish(text));
	return NULL;
}

static bool is_shared(enum id_kind kind)
{
	return kind == ID_STACK || kind == ID_GROUP;
}

/* 0 if the saved id makes no sense. */
static int64_t new_id(struct merge *merge, enum id_kind kind, sqlite3_value *value)
{
	int64_t id = sqlite3_value_type(value) == SQLITE_INTEGER ? sqlite3_value_int64(value) : 0;

	if (id < 1 || id > INT32_MAX)
		return 0;
	if (is_shared(kind))
		return (int64_t)map_get(&merge->renumbered[kind], (uint64_t)id);
	id += merge->before->last[kind];
	merge->last[kind] = MAX(merge->last[kind], id);
	return id;
}

/* For the row that declares a stack or group. */
static void map_shared_id(struct merge *merge, enum id_kind kind, int64_t saved_id, uint64_t hash)
{
	int64_t id = (int64_t)map_get(&merge->before->by_hash[kind], hash);

	if (!id) {
		id = ++merge->last[kind];
		vec_push(&merge->new_ids, { kind, hash, id });
	}
	map_put(&merge->renumbered[kind], (uint64_t)saved_id, (uint64_t)id);
}

static bool is_in_range(const struct column_range *range, sqlite3_value *value)
{
	int type = sqlite3_value_type(value);

	if (type == SQLITE_INTEGER)
		return column_takes_integer(range, sqlite3_value_int64(value));
	return type == SQLITE_NULL || (type == SQLITE_TEXT && range->is_text);
}

static struct error *copy_row(struct merge *merge, const struct table *table,
			      const enum id_kind *kinds, sqlite3_stmt *from)
{
	CLEANUP(row_end) struct row insert = row_begin(merge->db, table->insert, NULL, 0);

	for (int i = 0; i < (int)table->columns.count; i++) {
		sqlite3_value *value = sqlite3_column_value(from, i);

		if (!is_in_range(&table->ranges.items[i], value))
			return error_new("a row has a bad %s", table->columns.items[i]);
		if (kinds[i] == ID_NONE || sqlite3_value_type(value) == SQLITE_NULL) {
			sqlite3_bind_value(insert.statement, i + 1, value);
			continue;
		}

		int64_t id = new_id(merge, kinds[i], value);

		if (!id)
			return error_new("a row has a bad %s", table->columns.items[i]);
		/* The row is part of a stack or group that is there already. */
		if (i == 0 && is_shared(kinds[i]) && id <= merge->before->last[kinds[i]])
			return NULL;
		sqlite3_bind_int64(insert.statement, i + 1, id);
	}
	row_next(&insert);
	return db_check(merge->db);
}

static int64_t least_size_of(sqlite3_stmt *row)
{
	int64_t size = SMALLEST_ROW_SIZE;

	for (int i = 0; i < sqlite3_column_count(row); i++)
		if (sqlite3_column_type(row, i) == SQLITE_TEXT)
			size += sqlite3_column_bytes(row, i);
	return size;
}

static struct error *copy_rows(struct merge *merge, const struct table *table, const char *select,
			       enum id_kind declared)
{
	AUTO_FREE enum id_kind *kinds = xcalloc(table->columns.count, sizeof(*kinds));
	int hash = table_column(table, "hash");

	for (size_t i = 0; i < table->columns.count; i++)
		kinds[i] = id_kind_of(table->columns.items[i]);
	each_row(row, merge->saved, select) {
		merge->bytes_left -= least_size_of(row.statement);
		if (merge->bytes_left < 0)
			return error_new("more rows than the file can hold");
		if (is_shared(declared))
			map_shared_id(merge, declared, row_int(&row, 0),
				      (uint64_t)row_int(&row, hash));
		TRY(copy_row(merge, table, kinds, row.statement));
	}
	return db_check(merge->saved);
}

static struct error *copy_table(struct merge *merge, const struct table *table,
				enum id_kind declared)
{
	char *select = NULL;

	TRY(plan_select(merge->db, merge->saved, table, &select));
	if (!select)
		return declared == ID_NONE ? NULL : error_new("it has no table %s", table->name);
	merge->readable_table = table->name;
	sqlite3_set_authorizer(merge->saved->handle, allow_plain_reads, merge);

	struct error *error = copy_rows(merge, table, select, declared);

	sqlite3_set_authorizer(merge->saved->handle, NULL, NULL);
	sqlite3_free(select);
	return error_wrap(error, "table %s", table->name);
}

static struct error *copy_tables(struct merge *merge, const struct schema *schema)
{
	const struct table *snapshots = schema_find(schema, "snapshots");
	const struct table *stacks = schema_find(schema, "stacks");
	const struct table *groups = schema_find(schema, "groups");

	merge->bytes_left = db_size(merge->saved);
	TRY(copy_table(merge, snapshots, ID_SNAPSHOT));
	TRY(copy_table(merge, stacks, ID_STACK));
	TRY(copy_table(merge, groups, ID_GROUP));
	vec_each(table, &schema->tables)
		if (table != snapshots && table != stacks && table != groups)
			TRY(copy_table(merge, table, ID_NONE));
	return db_check(merge->db);
}

struct error *merge_saved(struct db *db, const struct schema *schema, struct ids *ids,
			  const char *path, const void *bytes, size_t size)
{
	CLEANUP(merge_deinit) struct merge merge = { .db = db, .before = ids };

	TRY(saved_open(path, bytes, size, &merge.saved));
	memcpy(merge.last, ids->last, sizeof(merge.last));
	db_exec(db, "SAVEPOINT merge");

	struct error *error = copy_tables(&merge, schema);

	db_exec(db, "%s RELEASE merge", error ? "ROLLBACK TO merge;" : "");
	if (error)
		return error_wrap(error, "%s", path);
	memcpy(ids->last, merge.last, sizeof(ids->last));
	vec_each(added, &merge.new_ids)
		map_put(&ids->by_hash[added->kind], added->hash, (uint64_t)added->id);
	return NULL;
}

void merge_drop_repeats(struct db *db, const struct schema *schema)
{
	/* A table with no snapshot_id and its key, then the column and table that own the key. */
	static const char *const children[][4] = {
		{ "wave_rows", "workgroup_id", "workgroup_id", "workgroups" },
		{ "shape_members", "shape_id", "shape_id", "shapes" },
		{ "neighbours", "wait_set_id", "wait_set_id", "wave_classes" },
		{ "argument_values", "argument_set_id", "argument_set_id", "wave_classes" },
		{ "argument_values", "argument_set_id", "shared_set_id", "wave_classes" },
		{ "kernel_arguments", "dispatch_id", "dispatch_id", "dispatches" },
		{ "dispatch_signals", "dispatch_id", "dispatch_id", "dispatches" },
	};
	static const char repeated[] = "snapshot_id IN (SELECT id FROM temp.repeated)";

	if (!db_int(db, "SELECT count(*) > count(DISTINCT hash) FROM snapshots"))
		return;
	db_exec(db, "CREATE TEMP TABLE repeated AS SELECT id FROM ("
		    "SELECT snapshot_id AS id, row_number() OVER ("
		    "PARTITION BY hash ORDER BY damages, snapshot_id) AS choice "
		    "FROM snapshots LEFT JOIN (SELECT snapshot_id, count(*) AS damages "
		    "FROM problems WHERE part = 'file' GROUP BY snapshot_id) USING (snapshot_id)) "
		    "WHERE choice > 1");
	for (size_t i = 0; i < COUNT_OF(children); i++)
		db_exec(db, "DELETE FROM %s WHERE %s IN (SELECT %s FROM %s WHERE %s)",
			children[i][0], children[i][1], children[i][2], children[i][3], repeated);
	vec_each(table, &schema->tables)
		if (table_column(table, "snapshot_id") >= 0)
			db_exec(db, "DELETE FROM %s WHERE %s", table->name, repeated);
	db_exec(db,
		"DELETE FROM groups WHERE group_id NOT IN (SELECT group_id FROM snapshot_groups);"
		"DROP TABLE temp.repeated");
}
