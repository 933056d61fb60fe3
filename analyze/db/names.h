/* Help with the names in a query: columns that it may leave implied, and suggestions. */
#pragma once

#include "analyze/db/database.h"

/* Like sqlite3_prepare_v2(), but a query may use `pe` and `kernel` with any relation that leads to
 * them. They cannot be real columns, or `pe` would be ambiguous in `waits JOIN waves USING
 * (wave_id)`. So only a query that lacks one gets it, from a WITH clause that widens the relation.
 * The error for an unknown name suggests another. */
MUST_CHECK struct error *prepare_query(struct db *db, const char **sql, sqlite3_stmt **statement);

bool has_column(struct db *db, const char *relation, const char *column);
/* Prints a comment for each implied column of RELATION. */
void print_implied_columns(struct db *db, const char *relation, FILE *out);
/* For a table or view that does not exist. */
MUST_CHECK struct error *unknown_relation(struct db *db, const char *message, const char *name);
