/* The backtrace that a watcher prints for a crash. */
#pragma once

#include <sys/types.h>

#include "schema/dump/facts.h"

/* Prints the host and Python frames that a dump's FACTS have for one thread, to stderr. */
void backtrace_print(const struct facts *facts, pid_t tid);
