/* The rows of `wait_runs` and `neighbours`. */
#pragma once

#include "analyze/db/database.h"
#include "analyze/db/ids.h"
#include "analyze/waves/grouping.h"
#include "analyze/waves/regions.h"

/* A run that lies within one region. */
struct named_run {
	size_t set, number;
	struct wait_run run;
	struct region region;
};

struct neighbour {
	size_t set, run;
	int distance;
	uint64_t address, value;
};

struct named_waits {
	struct namer namer;
	VEC(struct named_run) runs;
	VEC(struct neighbour) neighbours;
};

/* WAITS starts as all zeros, and borrows from FACTS. */
void waits_name(const struct snapshot *snapshot, struct memory *memory, struct cursor facts,
		const struct wave_grouping *grouping, const struct launch *launches,
		struct named_waits *waits);
/* FIRST has the id of the snapshot, and of its first wait set. */
void waits_store(struct db *db, const int64_t first[ID_KINDS], const struct named_waits *waits);
void named_waits_deinit(struct named_waits *waits);
