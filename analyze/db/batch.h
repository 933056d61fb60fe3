/* Inserts many rows with each statement, which is several times faster than one at a time. */
#pragma once

#include "analyze/db/database.h"

/* Gives a value for each of the table's columns. The row may not be there before db_flush(), and
 * its text must last until then. TABLE is a literal. */
#define db_insert(db, table, ...) db_insert_values(db, table, false, SQL_VALUES(__VA_ARGS__))
/* With MAY_REFUSE, a row that breaks a constraint is no failure, but counts in `refused_rows`. */
void db_insert_values(struct db *db, const char *table, bool may_refuse,
		      const struct sql_value *values, size_t count);
void db_flush(struct db *db);
void db_drop_batches(struct db *db);

/* An INSERT with a parameter for each value. Free it with sqlite3_free(). */
char *insert_statement(const char *table, size_t columns, size_t rows, bool may_refuse);
