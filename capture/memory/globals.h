/* Where a core lacks part of a program or library, gdb reads that part from the file, and so shows
 * a variable's initial value as its current one. No mark in a core prevents that. */
#pragma once

#include "capture/memory/live.h"
#include "schema/host/modules.h"

/* Adds the pages of MODULES that the process has written. For all others, the file is right. */
void list_changed_globals(const struct live_memory *live, const struct host_modules *modules,
			  struct ranges *changed);
