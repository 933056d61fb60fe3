/* Runs the SQL of schema/sql, in the stages that its order.txt lists. */
#pragma once

#include "analyze/db/columns.h"
#include "analyze/db/database.h"

enum {
	DATABASE_APPLICATION_ID = 0x53484d41, /* "SHMA" */
	/* Raise it when an older program would misread the rows. See schema/sql/migrations. */
	DATABASE_VERSION = 2,
};

/* A table that inputs fill. The others are constant, or derived by hints and checks. */
struct table {
	char *name;
	VEC(char *) columns;
	VEC(struct column_range) ranges; /* one for each column */
	bool takes_facts;
	char *insert; /* a statement with a parameter for each column */
};

struct schema {
	VEC(struct table) tables;
};

/* Creates the tables, views and built-in rules, in a transaction that schema_conclude() ends. */
void schema_create(struct db *db, struct schema *schema);
/* Brings the rows that came from older databases up to date. */
void schema_migrate(struct db *db);
void schema_deinit(struct schema *schema);

/* NULL, and -1, if there is none. */
const struct table *schema_find(const struct schema *schema, const char *name);
int table_column(const struct table *table, const char *name);
/* The same, but the search begins at the column START. */
int table_column_from(const struct table *table, const char *name, size_t start);

/* Fills the derived tables, up to and including the findings. */
MUST_CHECK struct error *schema_derive(struct db *db);
/* Weighs the findings, and gives the verdicts. */
MUST_CHECK struct error *schema_conclude(struct db *db);
void schema_drop_temporaries(struct db *db);

/* Whether SQL is exactly one of our statements, without its semicolon. */
bool schema_declares(const char *sql);
/* Changes whenever any of the SQL does. */
int64_t schema_hash(void);
