/* Turns threads and modules into the rows of tables/host.sql. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/backtraces.h"
#include "schema/host/locations.h"

/* Once a process's frame rows take this many bytes, each further stack keeps only one frame. */
enum { FRAME_FACTS_SIZE_LIMIT = 128 << 20 };

/* Also gives the frames their `depth` and `function`. */
void host_describe(const struct host_backtraces *backtraces, struct facts *facts);

/* The next depth and the running stack hash, while a thread's frames are added. */
struct thread_rows {
	pid_t tid;
	unsigned depth;
	uint64_t hash;
};

/* Adds a row for each function at this location, inlined ones included. */
void host_add_frame(struct facts *facts, struct thread_rows *rows, const struct host_frame *frame,
		    const struct host_location *location);
