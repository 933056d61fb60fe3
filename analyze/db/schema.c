#include "analyze/db/schema.h"

#include <string.h>

#include "analyze/db/embedded.h"
#include "analyze/db/ids.h"
#include "schema/base/text.h"

#define SQL_FOLDER "schema/sql/"
/* The hints before this declare the rules, and the rest apply them. */
#define FIRST_AFTER_RULES SQL_FOLDER "hints/3"

#define each_file(file, folder)                                                     \
	for (const struct embedded_file *file = embedded_files; file->path; file++) \
		if (text_starts_with(file->path, SQL_FOLDER folder))

int64_t schema_hash(void)
{
	uint64_t hash = 0;

	each_file(file, "")
		hash = hash_string(hash, file->text);
	return (int64_t)hash;
}

bool schema_declares(const char *sql)
{
	each_file(file, "")
		for (const char *at = file->text; (at = strstr(at, sql)); at++)
			if ((at == file->text || at[-1] == '\n') && at[strlen(sql)] == ';')
				return true;
	return false;
}

/* Compiling a check costs more than running it on a small job. So what follows a line
 * "-- when: CONDITION", up to the next such line, is skipped unless the condition holds. */
static void run_file(struct db *db, const struct embedded_file *file)
{
	static const char guard[] = "\n-- when: ";
	bool applies = true;

	if (db->failure)
		return;
	for (const char *section = file->text; section;) {
		const char *next = strstr(section, guard);

		if (applies)
			db_exec(db, "%.*s",
				(int)(next ? (size_t)(next - section) : strlen(section)), section);
		section = next ? strchrnul(next + 1, '\n') : NULL;
		if (next) {
			next += strlen(guard);

			AUTO_FREE char *query =
				xasprintf("SELECT %.*s", (int)(section - next), next);

			applies = db_int(db, query);
		}
	}
	db->failure = error_wrap(db->failure, "%s", file->path);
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
	vec_each(table, &schema->tables)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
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
	sqlite3_str *insert = sqlite3_str_new(db->handle);

	sqlite3_str_appendf(insert, "INSERT OR FAIL INTO %s VALUES (", name);
	for (int i = 0; i < sqlite3_column_count(row.statement); i++) {
		const char *column = sqlite3_column_name(row.statement, i);
		const char *type = sqlite3_column_decltype(row.statement, i);

		vec_push(&table.columns, xstrdup(column));
		vec_push(&table.ranges, column_range_of(name, column, type ?: ""));
		sqlite3_str_appendall(insert, i ? ",?" : "?");
	}
	sqlite3_str_appendall(insert, ")");
	table.insert = must_exist(sqlite3_str_finish(insert));
	return table;
}

static bool is_loaded(const struct table *table)
{
	vec_each(column, &table->columns)
		if (id_kind_of(*column) != ID_NONE)
			return true;
	return strcmp(table->name, "failed_inputs") == 0;
}

static bool takes_facts(const struct table *table, const struct embedded_file *file)
{
	return table_column(table, "snapshot_id") >= 0 &&
	       (text_ends_with(file->path, "/host.sql") ||
		text_ends_with(file->path, "/rocshmem.sql") ||
		text_ends_with(file->path, "/snapshots.sql") ||
		text_ends_with(file->path, "/symbols.sql"));
}

static void create_tables(struct db *db, const struct embedded_file *file, struct schema *schema)
{
	int64_t before = db_int(db, "SELECT max(rowid) FROM sqlite_master");

	run_file(db, file);
	if (text_ends_with(file->path, "/findings.sql"))
		return;
	each_row(row, db, "SELECT name FROM sqlite_master WHERE rowid > ? AND type = 'table'",
		 SQL_INT(before)) {
		struct table table = describe_table(db, row_text(&row, 0));

		table.takes_facts = takes_facts(&table, file);
		if (is_loaded(&table))
			vec_push(&schema->tables, table);
		else
			table_deinit(&table);
	}
}

void schema_create(struct db *db, struct schema *schema)
{
	db_exec(db, "PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN",
		DATABASE_APPLICATION_ID, DATABASE_VERSION);
	each_file(file, "tables/")
		create_tables(db, file, schema);
	each_file(file, "views/")
		run_file(db, file);
	each_file(file, "hints/")
		if (strcmp(file->path, FIRST_AFTER_RULES) < 0)
			run_file(db, file);
	db_int(db, "INSERT INTO database_info VALUES (?, ?, 0)", SQL_TEXT(SHMEM_VERSION),
	       SQL_INT(schema_hash()));
}

void schema_deinit(struct schema *schema)
{
	vec_each(table, &schema->tables)
		table_deinit(table);
	free(schema->tables.items);
}

struct error *schema_derive(struct db *db)
{
	each_file(file, "hints/")
		if (strcmp(file->path, FIRST_AFTER_RULES) >= 0)
			run_file(db, file);
	each_file(file, "checks/")
		run_file(db, file);
	db_exec(db, "UPDATE database_info SET declarations = (SELECT count(*) FROM sqlite_master);"
		    "COMMIT");
	return db_check(db);
}
