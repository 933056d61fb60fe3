/* The bytes by which a debugger learns, from a core, which libraries were loaded and where. */
#pragma once

#include "schema/dump/writer.h"
#include "schema/host/modules.h"

struct loader_copies {
	VEC(struct dump_range) list; /* owns each range's data */
};

/* The loader's list lies among other heap data, so exactly its bytes are copied. */
void loader_copies_take(struct loader_copies *copies, const struct host_modules *modules,
			struct memory *memory);
void loader_copies_deinit(struct loader_copies *copies);
