/* The rows of `lookaheads` and `future_stores`. */
#pragma once

#include "analyze/db/load/waits.h"
#include "schema/replay/lookahead.h"

struct future_stores {
	struct lookahead lookahead;
	struct store_name {
		struct region region;
		const struct source_frame *frame; /* NULL if unknown */
	} * names;				  /* one for each store */
};

/* FOUND starts as all zeros, and borrows from NAMER. */
void future_stores_find(const struct snapshot *snapshot, struct memory *memory,
			const struct wave_grouping *grouping, const struct launch *launches,
			struct namer *namer, struct future_stores *found);
void future_stores_store(struct db *db, const int64_t first[ID_KINDS], const struct gpu_state *gpu,
			 const struct wave_grouping *grouping, const struct future_stores *found);
void future_stores_deinit(struct future_stores *found);
