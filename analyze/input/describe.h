/* The facts of a snapshot: those in its dump, or what shmemcap would have recorded of a core. */
#pragma once

#include "analyze/input/snapshot.h"

struct description {
	struct facts facts;
	bool has_pe;
	int64_t pe;
	const char *pe_source;	  /* NULL without one; it may point into the facts */
	const char *missing_half; /* NULL if neither is */
};

/* DESCRIPTION starts as all zeros. May add to the snapshot's problems. */
void snapshot_describe(struct snapshot *snapshot, struct dump_memory *reader,
		       const struct file_search *search, struct description *description);
