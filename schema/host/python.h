/* A Python program's own stacks, as py-spy reads them. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/modules.h"
#include "schema/host/thread.h"

enum { PY_SPY_SECONDS = 10 };

bool python_is_loaded(const struct host_modules *modules);
/* Runs py-spy, which neither stops the process nor reads its variables. The code is ENOENT if it
 * is not on the PATH. */
MUST_CHECK struct error *python_read_stacks(pid_t pid, char **json);
/* Adds `python_frames` rows, or none if JSON is not what `py-spy dump --json` prints. */
MUST_CHECK struct error *python_add_facts(const char *json, const struct host_threads *threads,
					  struct facts *facts);
