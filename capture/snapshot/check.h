#pragma once

#include "capture/snapshot/snapshot.h"

/* Finds the obstacles to a capture, and stops nothing. One that would cost only the GPU's part goes
 * in the summary's failure. The process stays traced until the calling thread exits, so exit soon.
 */
MUST_CHECK struct error *capture_check(pid_t pid, struct snapshot_summary *summary);
