/* Adds a saved database to the one being built. */
#pragma once

#include "analyze/db/ids.h"
#include "analyze/db/schema.h"

/* Copies the tables that inputs fill, with new ids. Stacks and groups that DB has already are not
 * repeated. On failure DB is as it was. Errors name the file. */
MUST_CHECK struct error *merge_saved(struct db *db, const struct schema *schema, struct ids *ids,
				     const char *path, const void *bytes, size_t size);
/* Keeps one copy of each snapshot: a sound one before a damaged one, and otherwise the first. Call
 * it once all inputs are in. */
void merge_drop_repeats(struct db *db, const struct schema *schema);
