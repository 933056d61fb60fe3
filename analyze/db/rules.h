/* A site's own SQL, from --rules and --checks. Such a file may be passed around, so it runs in a
 * sandbox. */
#pragma once

#include "analyze/db/schema.h"

struct rule_file {
	const char *path;
	bool is_check; /* it runs after the tables are derived, and not before */
	char *sql;     /* NULL until it is read */
};

/* The file may read any table, and change the rows of those that inputs do not fill. A check may
 * also make temporary ones, and reads the tables as the sql command does. */
MUST_CHECK struct error *rules_apply(struct db *db, const struct schema *schema,
				     const struct rule_file *file);
