/* Getting the catcher (catcher/catcher.h) into the job's processes. shmemcap carries its bytes, so
 * that one copied file is enough. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "schema/base/error.h"

struct preload {
	char *path; /* of the library, or NULL */
	bool is_temporary;
	VEC(char *) variables; /* NAME=VALUE, for the command's environment */
};

/* Unpacks the library, unless an earlier run has. It must outlive the watcher, or each later exec
 * would print the loader's complaint. GROUPS are the signals that it is to catch. */
MUST_CHECK struct error *preload_prepare(unsigned groups, struct preload *preload);
/* IS_NEEDED says that some process of the job lives on. */
void preload_finish(struct preload *preload, bool is_needed);

/* The socket that the catchers connect to, or -1 with errno set. */
int preload_listen(void);

/* Whether PROGRAM, found as execvp would find it, is static. */
bool preload_must_inject(const char *program);
/* PID is about to exec a static program, and waits for GATE to close. This traces it through the
 * exec, and copies the catcher in. It closes GATE. The calling thread must end afterwards. */
void preload_inject(pid_t pid, int gate);
