/* Has a process call one of its own functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "schema/host/maps.h"

/* Borrows the main thread for a function with no arguments, while the others run on, and leaves it
 * as it was. It waits for as long as the call takes, since a call cannot be taken back. A FUNCTION
 * of 0 only checks that this would work. */
MUST_CHECK struct error *inject_call(pid_t pid, const struct host_maps *maps, uint64_t function);
