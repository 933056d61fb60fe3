/* The raw state of one process: its dump, its decoded GPU state and its code. */
#pragma once

#include "analyze/gpu/reader.h"
#include "analyze/input/images.h"
#include "analyze/input/inputs.h"

struct problem {
	const char *part;
	char *message;
};

struct snapshot {
	const struct input *input;
	const struct dump *dump;
	const struct gpu_reader *gpu_reader; /* NULL if it holds no GPU state */
	struct gpu_state gpu;	    /* empty without one. Wave ids follow the order of its waves */
	struct found_image *images; /* one for each of gpu.code_objects */
	struct code_map code;
	uint64_t identity;	      /* tells apart cores that have no notes; otherwise 0 */
	struct facts facts;	      /* that the GPU's reader found */
	VEC(struct problem) problems; /* met while loading, not at capture */
};

/* INPUT and FINDER must outlast the snapshot. Trouble with a part of it is one of its problems. */
MUST_CHECK struct error *snapshot_open(struct input *input, struct image_finder *finder,
				       struct dump_memory *reader, struct snapshot **snapshot);
void snapshot_close(struct snapshot *snapshot);

/* Moves READER to the snapshot. Code that the dump lacks is read from the code objects. */
struct code_memory snapshot_memory(const struct snapshot *snapshot, struct dump_memory *reader);

/* Takes MESSAGE. */
void snapshot_add_problem(struct snapshot *snapshot, const char *part, char *message);
/* Takes ERROR, which may be NULL. */
void snapshot_add_error(struct snapshot *snapshot, const char *part, struct error *error);
/* The same for a dump and for any copy of it, compressed or not. */
uint64_t snapshot_notes_hash(const struct snapshot *snapshot);
