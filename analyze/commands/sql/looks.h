/* A default dump holds two looks at its process. Queries see only the later one. */
#pragma once

#include "analyze/db/database.h"

/* Puts a temporary view without the earlier looks in front of each relation. `main.NAME` still has
 * every row. */
void hide_earlier_looks(struct db *db);
