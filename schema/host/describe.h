/* Turns threads and modules into the rows of tables/host.sql. */
#pragma once

#include "schema/dump/facts.h"
#include "schema/host/backtraces.h"
#include "schema/host/locations.h"

/* Long names, deep inlining and many threads multiply. Past this, stacks have only one frame. */
enum { FRAME_FACTS_SIZE_LIMIT = 128 << 20 };

/* Also gives the frames their `depth` and `function`. */
void host_describe(const struct host_backtraces *backtraces, struct facts *facts);

/* What a thread's frames add up to so far. */
struct thread_rows {
	pid_t tid;
	unsigned depth;
	uint64_t hash;
};

/* Adds a row for each of PLACE's calls. */
void host_add_frame(struct facts *facts, struct thread_rows *rows, const struct host_frame *frame,
		    const struct host_location *location);
