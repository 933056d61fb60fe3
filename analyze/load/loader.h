/* Fills a database from dumps and saved databases, and finds the way back to raw state. */
#pragma once

#include "analyze/db/ids.h"
#include "analyze/db/schema.h"
#include "analyze/job.h"
#include "analyze/load/snapshot.h"

/* A snapshot that came from a dump. */
struct loaded_dump {
	struct input *input;
	uint64_t notes_hash;
	int64_t first_wave_id;
	size_t wave_count;
	struct snapshot *snapshot; /* NULL until its raw state is asked for */
};

struct loader {
	struct job *job;
	void (*warn)(struct error *warning);
	bool stores_saved_stacks;
	struct inputs inputs;
	struct image_finder finder;
	struct schema schema;
	struct ids ids;
	VEC(struct loaded_dump) loaded; /* snapshot 1 is the first */
	/* For raw state. */
	struct dump_memory *reader;
	struct code_memory memory;
};

/* Creates the tables in the job's database, and loads the dumps among the inputs. */
void load_dumps(struct loader *loader);

/* Warns, records the input in `failed_inputs`, and marks the job incomplete. Takes ERROR. */
void loader_refuse(struct loader *loader, const char *path, struct error *error);
