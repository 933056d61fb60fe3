/* Which of the watched processes are the job, and which only help it. */
#pragma once

#include "capture/run/tracees.h"

/* The command, a rank or a user of the GPU; not a helper that the job starts and ends routinely. */
bool is_principal(const struct tracees *tracees, pid_t pid);

struct process_list {
	VEC(struct watched_process *) list;
};

/* The users of a GPU, and the ranks that have none. A launcher or a rank's wrapper script would
 * pass for another PE. If there are neither, the job is all its processes. */
struct process_list job_members(const struct tracees *tracees);
