/* Where only an ancestor may trace a process, as under Yama, `shmemcap PID` asks its watcher. */
#pragma once

#include "capture/snapshot/snapshot.h"

/* The nearest `shmemcap run` among its ancestors, or 0. */
pid_t run_find_watcher(pid_t pid);
/* OPTIONS is options_export() of capture_options. The dump is written to OUTPUT. */
MUST_CHECK struct error *run_ask_capture(pid_t watcher, pid_t pid, const char *options,
					 const struct occasion *occasion, int output,
					 struct snapshot_summary *summary);
