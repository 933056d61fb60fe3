/* The watcher's loop: it waits for the command, signals, timers, catchers and clients. */
#pragma once

#include "capture/run/report.h"

/* Starts COMMAND, or with NULL adopts the one in SETTINGS, and returns its exit status. Without
 * WATCH it only passes signals on and reports. It finishes REPORTER. ARGV is shmemcap's. */
int watcher_run(const struct run_settings *settings, char *const *command, bool watch,
		struct reporter *reporter, char **argv);
