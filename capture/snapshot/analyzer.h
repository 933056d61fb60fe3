/* Running shmemanalyze, from beside shmemcap or else from the PATH, on dumps that were just taken.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "schema/base/error.h"

/* The report goes to OUTPUT. The caller waits for *CHILD. */
MUST_CHECK struct error *analyzer_start_report(char *const *dumps, size_t count, int output,
					       pid_t *child);
/* The query's result as CSV, with its header. The code is ENOENT if there is no shmemanalyze. */
MUST_CHECK struct error *analyzer_query(char *const *dumps, size_t count, const char *query,
					char **result);
