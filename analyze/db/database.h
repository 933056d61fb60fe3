/* A SQLite connection that, like a cursor, remembers its first failure. After one, statements do
 * nothing and queries give no rows, so call db_check() before trusting a result. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "schema/base/error.h"
#include "schema/base/map.h"

/* One thread at a time may use it. */
struct db {
	sqlite3 *handle;
	struct error *failure;
	struct map statements; /* by the hash of their text */
	VEC(struct row_batch *) batches;
	size_t refused_rows; /* see db_insert_values() */
};

/* An empty one, in memory. */
struct db *db_create(void);
/* Never writes to the file or beside it. */
MUST_CHECK struct error *db_open_file(const char *path, struct db **db);
void db_close(struct db *db);
DEFINE_CLEANUP(struct db, db_close)

/* Hands over the first failure, if any, and forgets it. */
MUST_CHECK struct error *db_check(struct db *db);
/* Records SQLite's last error, unless there is a failure already. */
void db_fail(struct db *db);

/* In bytes. */
int64_t db_size(struct db *db);

/* For a `?` in a statement. NULL text is SQL's NULL. */
struct sql_value {
	enum { SQL_TYPE_NULL, SQL_TYPE_INTEGER, SQL_TYPE_TEXT } type;
	union {
		int64_t integer;
		const char *text;
	};
};

/* clang-format off */
#define SQL_INT_IF(known, value) \
	{ .type = (known) ? SQL_TYPE_INTEGER : SQL_TYPE_NULL, .integer = (int64_t)(value) }
#define SQL_INT(value) SQL_INT_IF(1, value)
#define SQL_TEXT(value) { .type = SQL_TYPE_TEXT, .text = (value) }
/* Two arguments: an array, and its length, which may be 0. */
#define SQL_VALUES(...) \
	(const struct sql_value[]){ { 0 }, __VA_ARGS__ } + 1, \
	sizeof((const struct sql_value[]){ { 0 }, __VA_ARGS__ }) / sizeof(struct sql_value) - 1
/* clang-format on */

struct row {
	struct db *db;
	sqlite3_stmt *statement;
	struct cached_statement *cached; /* NULL if the statement is this row's own */
};

/* each_row (row, db, "SELECT pe, host FROM snapshots WHERE pid = ?", SQL_INT(pid))
 *	printf("%s\n", row_text(&row, 1));
 * A statement is prepared once. Loops may nest, recurse and be left early. */
#define each_row(name, db, sql, ...)                                                         \
	for (CLEANUP(row_end) struct row name = row_begin(db, sql, SQL_VALUES(__VA_ARGS__)); \
	     row_next(&name);)

struct row row_begin(struct db *db, const char *sql, const struct sql_value *values, size_t count);
bool row_next(struct row *row);
void row_end(struct row *row);

static inline bool row_is_null(const struct row *row, int column)
{
	return sqlite3_column_type(row->statement, column) == SQLITE_NULL;
}

/* 0 for NULL. */
static inline int64_t row_int(const struct row *row, int column)
{
	return sqlite3_column_int64(row->statement, column);
}

/* NULL for NULL. It lasts until the next row, and is not yet safe to print. */
static inline const char *row_text(const struct row *row, int column)
{
	return (const char *)sqlite3_column_text(row->statement, column);
}

/* "" for NULL. */
static inline const char *value_text(sqlite3_value *value)
{
	return (const char *)sqlite3_value_text(value) ?: "";
}

/* Runs one statement, and returns the first column of its first row; 0 if there is none. */
#define db_int(db, sql, ...) db_int_of(db, sql, SQL_VALUES(__VA_ARGS__))
int64_t db_int_of(struct db *db, const char *sql, const struct sql_value *values, size_t count);

/* Runs statements that have no parameters. The format is sqlite3_mprintf()'s. */
void db_exec(struct db *db, const char *format, ...);

/* Binds VALUES to the first parameters. Unless COPY, their text must outlast the run. */
void statement_bind(sqlite3_stmt *statement, const struct sql_value *values, size_t count,
		    bool copy);
