/* Turns threads and modules into the rows of tables/host.sql. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/modules.h"
#include "schema/host/thread.h"

/* MEMORY holds the stacks. */
void host_describe(const struct host_threads *threads, const struct host_modules *modules,
		   struct memory *memory, struct facts *facts);
