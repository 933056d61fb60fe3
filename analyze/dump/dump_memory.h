/* The inside of a dump_memory. Private to this folder. */
#pragma once

#include "analyze/dump/core_cache.h"
#include "analyze/dump/reader.h"

struct dump_memory {
	struct memory memory;
	const struct dump *dump;
	const struct dump_segment *recent; /* or NULL */
	struct core_cache caches[DUMP_FILE_LIMIT];
};
