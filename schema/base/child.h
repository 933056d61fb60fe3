/* Running another program, found on the PATH. An error's code is ENOENT if it is not there. */
#pragma once

#include <sys/types.h>

#include "schema/base/error.h"

enum { CHILD_OUTPUT_LIMIT = 64 << 20 };

/* OUTPUT becomes its stdout and ERRORS its stderr. The caller waits for *CHILD. */
MUST_CHECK struct error *child_start(const char *const *words, int output, int errors,
				     pid_t *child);
/* Runs it to its end, or kills it after SECONDS if that is not 0. Its stderr is discarded. *STATUS
 * is left alone if someone else collects the child. */
MUST_CHECK struct error *child_read(const char *const *words, unsigned seconds, char **output,
				    int *status);
