#include "analyze/db/schema.h"

#include <fnmatch.h>
#include <string.h>

#include "analyze/db/batch.h"
#include "analyze/db/embedded.h"
#include "analyze/db/ids.h"
#include "analyze/db/roots.h"
#include "analyze/db/sweeps.h"
#include "schema/base/text.h"

#define SQL_FOLDER "schema/sql/"

int64_t schema_hash(void)
{
	uint64_t hash = 0;

	each_file(file, SQL_FOLDER)
		hash = hash_string(hash, file->text);
	return (int64_t)hash;
}

bool schema_declares(const char *sql)
{
	each_file(file, SQL_FOLDER)
		for (const char *at = file->text; (at = strstr(at, sql)); at++)
			if ((at == file->text || at[-1] == '\n') && at[strlen(sql)] == ';')
				return true;
	return false;
}

int table_column_from(const struct table *table, const char *name, size_t start)
{
	for (size_t i = 0; i < table->columns.count; i++) {
		size_t column = (start + i) % table->columns.count;

		if (strcmp(table->columns.items[column], name) == 0)
			return (int)column;
	}
	return -1;
}

int table_column(const struct table *table, const char *name)
{
	return table_column_from(table, name, 0);
}

const struct table *schema_find(const struct schema *schema, const char *name)
{
	return vec_find(table, &schema->tables, strcmp(table->name, name) == 0);
}

static void table_deinit(struct table *table)
{
	vec_free_all(&table->columns);
	free(table->ranges.items);
	free(table->name);
	sqlite3_free(table->insert);
}

static struct table describe_table(struct db *db, const char *name)
{
	AUTO_FREE char *select = xasprintf("SELECT * FROM %s", name);
	CLEANUP(row_end) struct row row = row_begin(db, select, NULL, 0);
	struct table table = { .name = xstrdup(name) };

	for (int i = 0; i < sqlite3_column_count(row.statement); i++) {
		const char *column = sqlite3_column_name(row.statement, i);
		const char *type = sqlite3_column_decltype(row.statement, i);

		vec_push(&table.columns, xstrdup(column));
		vec_push(&table.ranges, column_range_of(name, column, type ?: ""));
	}
	table.insert = insert_statement(name, table.columns.count, 1, false);
	return table;
}

static bool is_loaded(const struct table *table)
{
	vec_each(column, &table->columns)
		if (id_kind_of(*column) != ID_NONE)
			return true;
	return strcmp(table->name, "failed_inputs") == 0;
}

/* Adds the tables that were declared after row BEFORE of the catalogue, if inputs fill them. */
static void describe_new_tables(struct db *db, int64_t before, bool takes_facts,
				struct schema *schema)
{
	each_row(row, db, "SELECT name FROM sqlite_master WHERE rowid > ? AND type = 'table'",
		 SQL_INT(before)) {
		struct table table = describe_table(db, row_text(&row, 0));

		table.takes_facts = takes_facts && table_column(&table, "snapshot_id") >= 0;
		if (is_loaded(&table))
			vec_push(&schema->tables, table);
		else
			table_deinit(&table);
	}
}

void schema_drop_temporaries(struct db *db)
{
	AUTO_FREE char *drops = NULL;

	each_row(row, db,
		 "SELECT group_concat(printf('DROP %s temp.\"%w\";', type, name), '') "
		 "FROM sqlite_temp_master WHERE type IN ('table', 'view')")
		drops = xstrdup(row_text(&row, 0) ?: "");
	db_exec(db, "%s", drops);
}

static int end_file(void *context, int count, char **values, char **names)
{
	(void)context, (void)count, (void)values, (void)names;
	return true;
}

static void run_file(struct db *db, const struct embedded_file *file)
{
	if (db->failure)
		return;

	int status = sqlite3_exec(db->handle, file->text, end_file, NULL, NULL);

	if (status != SQLITE_OK && status != SQLITE_ABORT)
		db_fail(db);
	if (strstr(file->text, "CREATE TEMP"))
		schema_drop_temporaries(db);
	db->failure = error_wrap(db->failure, "%s", file->path);
}

static void run_step(struct db *db, const char *name)
{
	static const struct {
		const char *name;
		void (*run)(struct db *);
	} steps[] = { { "@find_sweeps", find_sweeps }, { "@find_roots", find_roots } };

	for (size_t i = 0; i < COUNT_OF(steps); i++)
		if (strcmp(steps[i].name, name) == 0)
			steps[i].run(db);
}

/* Runs what schema/sql/order.txt lists under the heading STAGE. */
static void run_stage(struct db *db, const char *stage)
{
	CLEANUP(map_deinit) struct map listed = { 0 };
	AUTO_FREE char *order = xstrdup(embedded_text(SQL_FOLDER "order.txt"));
	bool is_in_stage = false;

	for (char *rest = order, *line; (line = strsep(&rest, "\n"));) {
		if (*line == '[')
			is_in_stage = strcmp(line, stage) == 0;
		if (is_in_stage)
			run_step(db, line);
		if (!text_ends_with(line, ".sql"))
			continue;
		each_file(file, SQL_FOLDER) {
			if (map_get(&listed, (uintptr_t)file) ||
			    fnmatch(line, file->path + strlen(SQL_FOLDER), FNM_PATHNAME))
				continue;
			map_put(&listed, (uintptr_t)file, true);
			if (is_in_stage)
				run_file(db, file);
		}
	}
}

void schema_create(struct db *db, struct schema *schema)
{
	db_exec(db, "PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN",
		DATABASE_APPLICATION_ID, DATABASE_VERSION);
	run_stage(db, "[decoded]");
	describe_new_tables(db, 0, false, schema);

	int64_t decoded = db_int(db, "SELECT max(rowid) FROM sqlite_master");

	run_stage(db, "[facts]");
	describe_new_tables(db, decoded, true, schema);
	run_stage(db, "[constants]");
	db_int(db, "INSERT INTO database_info VALUES (?, ?, 0)", SQL_TEXT(SHMEM_VERSION),
	       SQL_INT(schema_hash()));
}

void schema_migrate(struct db *db)
{
	run_stage(db, "[migrate]");
}

void schema_deinit(struct schema *schema)
{
	vec_each(table, &schema->tables)
		table_deinit(table);
	free(schema->tables.items);
}

struct error *schema_derive(struct db *db)
{
	run_stage(db, "[derive]");
	return db_check(db);
}

struct error *schema_conclude(struct db *db)
{
	run_stage(db, "[conclude]");
	db_exec(db, "UPDATE database_info SET declarations = (SELECT count(*) FROM sqlite_master);"
		    "COMMIT");
	return db_check(db);
}
