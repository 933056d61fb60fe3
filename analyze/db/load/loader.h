/* Fills a database from dumps and saved databases, and records which dump each snapshot came
 * from. */
#pragma once

#include "analyze/db/ids.h"
#include "analyze/db/schema.h"
#include "analyze/input/snapshot.h"

/* A snapshot that came from a dump. */
struct loaded_dump {
	struct input *input;
	uint64_t notes_hash;
	int64_t first_wave_id;
	size_t wave_count;
	struct snapshot *snapshot; /* NULL until its raw state is asked for */
};

/* The caller sets the members before DB, and zeroes the rest. */
struct loader {
	const struct inputs *inputs;
	struct image_finder *finder;
	void (*warn)(struct error *warning);
	struct db *db;
	bool incomplete;   /* some input was refused or damaged */
	struct map warned; /* a set of hashes of a path and a message */
	struct schema schema;
	struct ids ids;
	VEC(struct loaded_dump) loaded; /* snapshot 1 is the first */
};

/* Creates the database, and the rows of all the inputs that can be read. Fails if there is none. */
MUST_CHECK struct error *loader_run(struct loader *loader);
void loader_deinit(struct loader *loader);
