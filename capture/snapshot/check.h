#pragma once

#include "capture/snapshot/snapshot.h"

/* Finds the obstacles to a capture, and stops nothing. One that would cost only the GPU's part goes
 * in the summary's failure. The process stays traced until the calling thread exits, so exit soon.
 * IS_WATCHED means that a `shmemcap run` traces it, and would do the capturing. */
MUST_CHECK struct error *capture_check(pid_t pid, bool is_watched,
				       struct snapshot_summary *summary);
