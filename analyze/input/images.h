/* Finds the contents of GPU code objects, and their debug files. Snapshots share equal ones. */
#pragma once

#include "analyze/dump/reader.h"
#include "analyze/input/code_store.h"
#include "schema/gpu/state.h"
#include "schema/host/modules.h"

/* Any thread may use it. */
struct image_finder {
	struct code_store store;
	const struct file_search *search;
};

struct found_image {
	struct code_image *image; /* the store's; NULL if it was not found */
	uint64_t hash;
	char *origin;	     /* as `code_objects` gives it; the caller frees it */
	uint64_t dump_bytes; /* its size, unless it was read from a file on this machine */
	bool is_rebuilt;     /* from its loaded segments, so these are not the bytes of its file */
	struct address_range file; /* if IMAGE is only a summary: where the snapshot has it whole */
};

/* Looks in the dump's notes, then its memory, then the file that the URI names, which must match
 * what is loaded. The last resort is the loaded segments, which have no debug information. Finding
 * nothing is no error. */
MUST_CHECK struct error *image_find(struct image_finder *finder, const struct dump *dump,
				    struct dump_memory *reader,
				    const struct gpu_code_object *object,
				    struct found_image *found);
