/* Call stacks with their names and lines, each made once for all waves and snapshots. */
#pragma once

#include <pthread.h>

#include "analyze/gpu/source.h"
#include "analyze/gpu/stack.h"
#include "schema/base/map.h"
#include "schema/replay/replay.h"

/* A real or inlined frame. */
struct stack_frame {
	const struct source_frame *source; /* NULL if no image holds the address */
	const char *found_by;
	bool is_inlined;
	uint64_t code_hash, code_offset; /* the offset is the address itself without an image */
	int64_t pc_delta;
};

/* A parameter that may have a value. */
struct stack_parameter {
	const struct parameter *parameter;
	uint32_t real_frame, level, position;
};

struct stack {
	uint64_t hash;
	const char *end_reason;
	VEC(struct stack_frame) frames;		/* innermost first */
	VEC(struct stack_parameter) parameters; /* by level, then position */
};

enum place { PLACE_LOOP, PLACE_BARRIER, PLACE_STOP, PLACE_FUNCTION };

/* A wave's saved stack, and the group that it belongs to. */
struct placement {
	const struct stack *stack, *group_stack;
	uint64_t group_hash;
	enum place place;
	size_t shared_levels; /* how many outer frames are the same calls in both stacks */
};

/* Any thread may use it. */
struct stack_store {
	pthread_mutex_t lock;
	struct map stacks;
};

/* One thread's. All zeros, with a store, is an empty one. */
struct placement_cache {
	struct stack_store *store;
	struct map placements;
};

/* The result lasts as long as the cache. */
const struct placement *place_wave(struct placement_cache *cache, const struct code_map *code,
				   const struct wave *wave, const struct gpu_stack *saved,
				   const struct replay_result *replay);
/* For a wave whose registers are unknown. */
const struct placement *place_unread_wave(void);

void placement_cache_deinit(struct placement_cache *cache);
void stack_store_deinit(struct stack_store *store);
