/* A site's own rows, from --rules. Such a file may be passed around, so it runs in a sandbox. */
#pragma once

#include "analyze/db/schema.h"

struct rule_file {
	const char *path;
	char *sql; /* NULL until it is read */
};

/* The file may read any table, and change the rows of those that inputs do not fill. */
MUST_CHECK struct error *rules_apply(struct db *db, const struct schema *schema,
				     const struct rule_file *file);
