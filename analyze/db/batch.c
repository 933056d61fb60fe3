#include "analyze/db/batch.h"

#include <string.h>

#include "schema/base/bits.h"

enum {
	PARAMETER_LIMIT = 999, /* SQLite's, before 3.32 */
	BATCH_ROWS = 32,
	/* A statement of many rows is slow to prepare, so small tables insert row by row. */
	ROWS_BEFORE_BATCHING = 256,
};

struct row_batch {
	const char *table;
	bool may_refuse;
	size_t columns, capacity, rows, total_rows;
	sqlite3_stmt *one, *many;
	struct sql_value values[];
};

static struct row_batch *find_batch(struct db *db, const char *table, size_t columns)
{
	vec_each(batch, &db->batches)
		if ((*batch)->table == table)
			return *batch;

	size_t capacity = MIN(BATCH_ROWS, PARAMETER_LIMIT / columns);
	struct row_batch *batch =
		xmalloc(sizeof(*batch) + capacity * columns * sizeof(struct sql_value));

	*batch = (struct row_batch){ .table = table, .columns = columns, .capacity = capacity };
	vec_push(&db->batches, batch);
	return batch;
}

/* With OR FAIL or OR IGNORE, SQLite keeps no statement journal. */
char *insert_statement(const char *table, size_t columns, size_t rows, bool may_refuse)
{
	sqlite3_str *text = sqlite3_str_new(NULL);

	sqlite3_str_appendf(text, "INSERT OR %s INTO %s VALUES ", may_refuse ? "IGNORE" : "FAIL",
			    table);
	for (size_t row = 0; row < rows; row++) {
		sqlite3_str_appendall(text, row ? ",(?" : "(?");
		for (size_t column = 1; column < columns; column++)
			sqlite3_str_appendall(text, ",?");
		sqlite3_str_appendall(text, ")");
	}
	return must_exist(sqlite3_str_finish(text));
}

static void insert_rows(struct db *db, struct row_batch *batch, size_t first, size_t rows)
{
	sqlite3_stmt **statement = rows == 1 ? &batch->one : &batch->many;

	if (!*statement) {
		char *sql = insert_statement(batch->table, batch->columns, rows, batch->may_refuse);

		if (sqlite3_prepare_v2(db->handle, sql, -1, statement, NULL))
			db_fail(db);
		sqlite3_free(sql);
	}
	if (db->failure)
		return;
	statement_bind(*statement, &batch->values[first * batch->columns], rows * batch->columns,
		       false);
	if (sqlite3_step(*statement) != SQLITE_DONE)
		db_fail(db);
	db->refused_rows += rows - (size_t)sqlite3_changes(db->handle);
	sqlite3_reset(*statement);
}

static void flush(struct db *db, struct row_batch *batch)
{
	if (batch->rows == batch->capacity && batch->total_rows > ROWS_BEFORE_BATCHING)
		insert_rows(db, batch, 0, batch->rows);
	else
		for (size_t row = 0; row < batch->rows; row++)
			insert_rows(db, batch, row, 1);
	batch->rows = 0;
}

void db_insert_values(struct db *db, const char *table, bool may_refuse,
		      const struct sql_value *values, size_t count)
{
	struct row_batch *batch = find_batch(db, table, count);

	batch->may_refuse = may_refuse;
	memcpy(&batch->values[batch->rows++ * count], values, count * sizeof(*values));
	batch->total_rows++;
	if (batch->rows == batch->capacity)
		flush(db, batch);
}

void db_flush(struct db *db)
{
	vec_each(batch, &db->batches)
		flush(db, *batch);
}

void db_drop_batches(struct db *db)
{
	vec_each(batch, &db->batches) {
		sqlite3_finalize((*batch)->one);
		sqlite3_finalize((*batch)->many);
		free(*batch);
	}
	free(db->batches.items);
}
