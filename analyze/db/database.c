#include "analyze/db/database.h"

#include <ctype.h>
#include <string.h>

#include "analyze/db/batch.h"
#include "analyze/db/functions.h"

struct cached_statement {
	sqlite3_stmt *statement;
	bool in_use;
};

static struct db *connect_to(const char *uri, int flags)
{
	struct db *db = xcalloc(1, sizeof(*db));

	/* One thread at a time uses SQLite, so it needs no locks. Only the first call counts. */
	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0); /* else a table starts with 20 pages */
	if (sqlite3_open_v2(uri, &db->handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL))
		db_fail(db);
	must_exist(db->handle);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	add_functions(db->handle, general_functions);
	db_exec(db, "PRAGMA temp_store = MEMORY");
	return db;
}

struct db *db_create(void)
{
	return connect_to(":memory:", SQLITE_OPEN_READWRITE);
}

/* An immutable file is read with no locks, and with no journal or log beside it. */
static char *immutable_uri(const char *path)
{
	char *uri = xmalloc(3 * strlen(path) + sizeof("file:./?immutable=1"));
	char *end = stpcpy(uri, *path == '/' ? "file:" : "file:./");

	for (const unsigned char *c = (const unsigned char *)path; *c; c++)
		end += sprintf(end, isalnum(*c) ? "%c" : "%%%02x", *c);
	stpcpy(end, "?immutable=1");
	return uri;
}

struct error *db_open_file(const char *path, struct db **db)
{
	AUTO_FREE char *uri = immutable_uri(path);
	CLEANUP(db_close_at) struct db *opened = connect_to(uri, SQLITE_OPEN_READONLY);

	db_exec(opened, "PRAGMA cell_size_check = ON; PRAGMA cache_size = -65536");
	TRY(db_check(opened));
	*db = TAKE(opened);
	return NULL;
}

static void free_statement(void *pointer)
{
	struct cached_statement *cached = pointer;

	sqlite3_finalize(cached->statement);
	free(cached);
}

void db_close(struct db *db)
{
	if (!db)
		return;
	db_drop_batches(db);
	map_deinit_freeing(&db->statements, free_statement);
	sqlite3_close(db->handle);
	error_destroy(db->failure);
	free(db);
}

struct error *db_check(struct db *db)
{
	return TAKE(db->failure);
}

void db_fail(struct db *db)
{
	if (!db->failure)
		db->failure = error_new("%s", sqlite3_errmsg(db->handle));
}

int64_t db_size(struct db *db)
{
	return db_int(db, "PRAGMA page_count") * db_int(db, "PRAGMA page_size");
}

void statement_bind(sqlite3_stmt *statement, const struct sql_value *values, size_t count,
		    bool copy)
{
	for (int i = 0; i < (int)count; i++) {
		if (values[i].type == SQL_TYPE_INTEGER)
			sqlite3_bind_int64(statement, i + 1, values[i].integer);
		else if (values[i].type == SQL_TYPE_TEXT)
			sqlite3_bind_text(statement, i + 1, values[i].text, -1,
					  copy ? SQLITE_TRANSIENT : SQLITE_STATIC);
		else
			sqlite3_bind_null(statement, i + 1);
	}
}

struct row row_begin(struct db *db, const char *sql, const struct sql_value *values, size_t count)
{
	uint64_t key = hash_string(0, sql);
	struct cached_statement *cached = map_get_pointer(&db->statements, key);
	struct row row = { .db = db };

	if (db->failure)
		return row;
	if (cached && !cached->in_use) {
		row.cached = cached;
		row.statement = cached->statement;
	} else if (sqlite3_prepare_v2(db->handle, sql, -1, &row.statement, NULL)) {
		db_fail(db);
		return row;
	} else if (!cached) {
		row.cached = xmalloc(sizeof(*row.cached));
		row.cached->statement = row.statement;
		map_put_pointer(&db->statements, key, row.cached);
	}
	if (row.cached)
		row.cached->in_use = true;
	statement_bind(row.statement, values, count, true);
	return row;
}

bool row_next(struct row *row)
{
	if (row->db->failure || !row->statement)
		return false;

	int status = sqlite3_step(row->statement);

	if (status != SQLITE_ROW && status != SQLITE_DONE)
		db_fail(row->db);
	return status == SQLITE_ROW;
}

void row_end(struct row *row)
{
	if (row->cached) {
		sqlite3_reset(row->statement);
		row->cached->in_use = false;
	} else {
		sqlite3_finalize(row->statement);
	}
}

int64_t db_int_of(struct db *db, const char *sql, const struct sql_value *values, size_t count)
{
	CLEANUP(row_end) struct row row = row_begin(db, sql, values, count);

	return row_next(&row) ? row_int(&row, 0) : 0;
}

void db_exec(struct db *db, const char *format, ...)
{
	va_list arguments;

	if (db->failure)
		return;
	va_start(arguments, format);

	char *sql = must_exist(sqlite3_vmprintf(format, arguments));

	va_end(arguments);
	if (sqlite3_exec(db->handle, sql, NULL, NULL, NULL))
		db_fail(db);
	sqlite3_free(sql);
}
