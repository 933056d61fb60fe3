/* A default dump holds two looks at its process. Queries see only the later one. */
#pragma once

#include "analyze/db/database.h"

/* Shadows each table and view with a temporary view that omits the earlier looks. `main.NAME` still
 * has every row. */
void hide_earlier_looks(struct db *db);
