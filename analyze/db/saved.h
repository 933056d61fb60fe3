/* Databases as files. One may come from a stranger, so nothing that it defines is ever run. */
#pragma once

#include "analyze/db/database.h"
#include "schema/base/outfile.h"

bool saved_has_magic(const void *start, size_t size);

/* Writes DB to FILE, and publishes that. */
MUST_CHECK struct error *saved_write(struct db *db, struct outfile *file);

/* Refuses a database of another program or a later version. Errors name the file. BYTES, unless
 * NULL, are its contents, and PATH is then only a name. */
MUST_CHECK struct error *saved_open(const char *path, const void *bytes, size_t size,
				    struct db **saved);

/* Whether its schema is exactly ours, and this version's checks filled it. Only then may it be
 * queried in place. */
bool saved_is_current(struct db *saved);
/* Reads all of it. Call it only if saved_is_current(), since SQLite evaluates CHECK constraints
 * here. */
MUST_CHECK struct error *saved_check_pages(struct db *saved);
