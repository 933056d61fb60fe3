/* The watcher's loop: it waits on the command, on its own signals, on timers and on clients. */
#pragma once

#include "capture/run/report.h"

/* Starts COMMAND, or with NULL adopts the one in SETTINGS, and returns its exit status. Without
 * WATCH it only passes signals on and reports. It finishes REPORTER. ARGV is the program's
 * own. */
int watcher_run(const struct run_settings *settings, char *const *command, bool watch,
		struct reporter *reporter, char **argv);
