/* SQL functions that need no dump. docs/sql.md lists them. Stored views cannot use them. */
#pragma once

#include <sqlite3.h>

/* Defines a scalar function, or the step of an aggregate. */
#define SQL_FUNCTION(name)                                                            \
	static void name(sqlite3_context *context, __attribute__((unused)) int count, \
			 sqlite3_value **arguments)

struct sql_function {
	const char *name; /* NULL ends a table */
	int argument_count;
	void (*run)(sqlite3_context *context, int count, sqlite3_value **arguments);
	void (*finish)(sqlite3_context *context); /* NULL unless it is an aggregate */
};

void add_functions(sqlite3 *handle, const struct sql_function *functions);
extern const struct sql_function general_functions[];
