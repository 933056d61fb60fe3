/* Dumps that are written to memory, and read from it. */
#pragma once

#include "analyze/dump/reader.h"

struct buffer_sink {
	struct sink sink;
	VEC(uint8_t) bytes; /* the caller frees them */
};
struct buffer_sink buffer_sink_empty(void);
/* Takes DATA, which came from malloc, even on failure. */
MUST_CHECK struct error *dump_open_bytes(const char *name, void *data, size_t size,
					 struct dump **dump);
