/* What each blocked thread waits for, and who could end the wait. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/backtraces.h"

/* Adds `thread_waits` and `wait_holders` rows. The frames must have their names. MEMORY is the
 * whole process's. Descriptors, file locks and children are known only if it IS_LIVE. */
void host_waits_add_facts(const struct host_backtraces *backtraces, struct memory *memory,
			  bool is_live, struct facts *facts);
