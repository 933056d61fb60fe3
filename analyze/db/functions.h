/* SQL functions that need no dump. docs/sql.md lists them. Stored views cannot use them. */
#pragma once

#include <sqlite3.h>

void add_general_functions(sqlite3 *handle);
