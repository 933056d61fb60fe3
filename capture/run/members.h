/* The watcher's descendants: which of them are the job, and which only help it. */
#pragma once

#include "schema/host/proc.h"

/* All of them, parents first, less the watcher's own helpers. */
struct pids job_processes(pid_t root);

/* The users of a GPU, and the ranks that have none. Launchers and wrapper scripts are left out,
 * since they would pass for PEs. If there are neither, the job is all its processes. */
struct pids job_members(pid_t root);

/* The command, a rank or a user of the GPU; not a helper that the job starts and ends routinely. */
bool is_main_process(pid_t root, pid_t pid);
bool runs_gpu_work(pid_t pid);
