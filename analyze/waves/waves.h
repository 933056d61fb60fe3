/* Unwinds and replays waves. Those that do the same thing share one description of it. */
#pragma once

#include "analyze/input/snapshot.h"
#include "analyze/waves/stacks.h"

/* A row of `wait_runs`, before it is named. */
struct wait_run {
	struct wait first;
	uint64_t stride;
	uint32_t count, lane_step;
};

/* A row of `argument_values`. */
struct argument_value {
	uint32_t level;
	uint16_t position;
	bool in_group, is_entry_value;
	uint64_t lanes; /* 0 if all agree */
	int64_t value, step;
};

/* All that a class of waves has in common. */
struct behaviour {
	uint64_t hash, waits_hash;
	const struct gpu_dispatch *dispatch; /* NULL if unknown */
	const struct placement *placement;   /* of the first wave */
	enum wave_state state;
	bool has_deadline;
	const char *reason;
	uint64_t site_pc;
	struct address_range fault; /* only for the first wave of a group; see fault.h */
	size_t run_count, value_count;
	struct wait_run *runs;
	struct argument_value *values; /* by level, position and lane */
};

struct wave_summary {
	const struct behaviour *behaviour;
	const struct stack *stack;
	uint64_t pc, exec;
	uint32_t workgroup[3], wave_in_group;
	bool is_read, has_identity;
};

/* Waves that one thread examines together. */
struct wave_batch {
	size_t first, count;   /* in the snapshot's waves */
	struct map behaviours; /* by hash */
};

/* Fills the batch's part of SUMMARIES, which point into the batch and the cache. */
void examine_waves(const struct snapshot *snapshot, struct memory *memory,
		   struct placement_cache *cache, struct wave_batch *batch,
		   struct wave_summary *summaries);
void wave_batch_deinit(struct wave_batch *batch);

uint64_t hash_argument_values(const struct argument_value *values, size_t count);
