/* A watcher's ptrace shuts out every other, so `shmemcap PID` asks the watcher to do the work. */
#pragma once

#include "capture/snapshot/snapshot.h"

/* Whether TRACER, a process's TracerPid, is a thread of a `shmemcap run`. */
bool run_is_watcher(pid_t tracer);
/* OPTIONS is options_export() of capture_options. The dump is written to OUTPUT. */
MUST_CHECK struct error *run_ask_capture(pid_t tracer, pid_t pid, const char *options,
					 const struct occasion *occasion, int output,
					 struct snapshot_summary *summary);
/* Has the watcher stop watching PID, so that a debugger can attach. */
MUST_CHECK struct error *run_ask_release(pid_t tracer, pid_t pid);
