/* Decodes a CUDA core into the neutral model.
 *
 * Each lane of a warp has a PC of its own. So a warp becomes one wave for each distinct PC and
 * call stack, with those lanes as its exec mask. The driver does not show streams, so each grid
 * gets a queue of its own. */
#pragma once

#include "schema/base/map.h"
#include "schema/gpu/kernel.h"
#include "schema/gpu/vendor.h"
#include "schema/nvidia/sections.h"

enum { CUDA_BANK_COUNT = 32, CUDA_CALL_LIMIT = 255 };

struct cuda_grid {
	struct cuda_grid_entry entry;
	struct kernel_info kernel; /* empty until its module is read */
	struct address_range parameters, banks[CUDA_BANK_COUNT];
};

/* Numbers of sections. */
struct cuda_lane {
	uint32_t registers, predicates, local_memory, backtrace;
};

struct cuda_warp {
	const struct cuda_grid *grid; /* NULL if it is not listed */
	uint32_t block[3], number;
	uint32_t valid_lanes, active_lanes;
	unsigned sm; /* such as 90 */
	uint32_t uniform_registers, uniform_predicates,
		convergence_barriers; /* numbers of sections */
	uint32_t sm_id, slot_id;
	struct cuda_lane lanes[WARP_SIZE];
};

enum cuda_blocker { BLOCKED_BY_NOTHING, BLOCKED_BY_WARP, BLOCKED_BY_BARRIER };

/* The lanes of a warp that make one wave. */
struct cuda_part {
	uint32_t warp;	/* in cuda_core.warps */
	uint32_t lanes; /* 0 for a warp that faulted and has exited */
	uint64_t pc;
	uint32_t exception; /* CUDBGException_t */
	uint64_t error_pc;  /* 0 if unknown */
	bool is_at_breakpoint;
	uint32_t call_depth;
	/* The driver shows lanes that wait for their warp. See barriers.h for the rest. */
	enum cuda_blocker blocker;
	uint64_t blocked_at;
};

struct cuda_module {
	uint64_t handle;
	struct address_range image; /* the relocated cubin, in the snapshot's memory */
};

struct cuda_core {
	struct cuda_sections sections;
	uint32_t time;			 /* when it was written; 0 if unknown */
	VEC(struct cuda_module) modules; /* one for each of the state's code objects */
	VEC(struct cuda_grid) grids;	 /* one for each dispatch */
	VEC(struct cuda_warp) warps;
	VEC(struct cuda_part) parts; /* one for each wave */
	struct map relocations;	     /* see cubin_add_relocations() */
};

/* FILE is where MEMORY holds the core. Fails only if nothing in it can be read. */
MUST_CHECK struct error *cuda_core_decode(struct memory *memory, struct address_range file,
					  struct gpu_state *state);

static inline struct cuda_core *cuda_core_of(const struct gpu_state *state)
{
	return state->vendor_state;
}

/* What a wave of NVIDIA's keeps beyond the neutral fields. */
struct cuda_wave {
	const struct cuda_core *core;
	const struct cuda_warp *warp;
	const struct cuda_part *part;
} __attribute__((may_alias));

static inline struct cuda_wave *cuda_wave(const struct wave *wave)
{
	return (struct cuda_wave *)wave->vendor_state;
}

extern const struct gpu_vendor nvidia_vendor;

/* The return addresses of LANE, innermost first. Returns how many are known. */
size_t cuda_read_calls(const struct cuda_core *core, const struct cuda_lane *lane,
		       struct memory *memory, uint64_t returns[CUDA_CALL_LIMIT]);
/* False if the bytes are unknown. */
bool cuda_read_uniform_predicates(const struct wave *wave, struct memory *memory,
				  uint32_t values[CUDA_PREDICATE_COUNT]);
