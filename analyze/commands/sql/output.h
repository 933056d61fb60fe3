/* Prints the rows of a query. Whatever the format, text from a dump stays text. */
#pragma once

#include <sqlite3.h>
#include <stdio.h>

struct output_format {
	const char *name;
	/* Steps STATEMENT to its end, and returns the last step's status. */
	int (*print)(FILE *out, sqlite3_stmt *statement);
};

/* NULL if there is none of that name. */
const struct output_format *output_format_find(const char *name);
