/* The image that a GPU code object was loaded from, found through the process's own view. */
#pragma once

#include "capture/memory/live.h"

struct code_source {
	uint8_t *data; /* private and writable; NULL if it is not open */
	size_t size;
	uint64_t address; /* of a memory:// image; otherwise 0 */
	void *mapping;	  /* of a file; otherwise the data is a copy */
	size_t mapping_size;
	uint64_t file_id; /* as in dump_image_source */
};

MUST_CHECK struct error *code_source_open(const char *uri, struct live_memory *live,
					  struct code_source *source);
/* Accepts all zeros. */
void code_source_close(struct code_source *source);
