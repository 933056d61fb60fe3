/* A rank may wait for a process that it started: a compiler, a download, a pool of workers. To the
 * other ranks that looks like a hang, and such helpers are often in no dump. */
#pragma once

#include "schema/host/proc.h"

/* Watches the descendants of RANKS for a second. True if they compute or move data. */
bool helpers_are_at_work(pid_t root, const struct pids *ranks);
