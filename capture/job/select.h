/* Picking out a job's processes on this host. */
#pragma once

#include "schema/host/proc.h"

/* A process must meet every condition that is set. */
struct selection {
	const char *name;    /* of the executable, or of a script that it runs */
	const char *pattern; /* an extended regular expression over the command line */
	const char *job;
	pid_t ancestor;
};

bool selection_is_set(const struct selection *selection);
MUST_CHECK struct error *selection_check_pattern(const char *pattern);
/* Finds the user's own processes, less launchers and shells. Fails if there are none. */
MUST_CHECK struct error *selection_find(const struct selection *selection, struct pids *found);
