/* The prologue scan: a forward dataflow analysis of one function, over every branch. It is
 * therefore right in the middle of a prologue or an epilogue, as well as at a call. */
#pragma once

#include "analyze/amdgpu/unwind/flow_state.h"
#include "schema/base/memory.h"

/* A function past one of these is not scanned. Passes are over all its instructions. */
enum { FLOW_SIZE_LIMIT = 16 << 20, FLOW_LABEL_LIMIT = 1 << 15, FLOW_PASS_LIMIT = 32 };

/* Finds branch targets in a sequence of instructions, including those of far branches (s_getpc,
 * s_add, s_setpc). It starts as all zeros. */
struct branch_finder {
	int64_t sum; /* of the last pc that was read, and what was added to it */
	unsigned reg;
	bool has_pc, has_sum;
};

/* True if EFFECT, at OFFSET, may go to *TARGET. A far branch adds to the pc and jumps. */
bool branch_finder_next(struct branch_finder *finder, const struct effect *effect, size_t offset,
			int64_t *target);

/* CODE is one whole function, and must outlast the result. */
struct flow *flow_create(const struct code_target *target, const uint8_t *code, size_t size);
void flow_destroy(struct flow *flow);
/* Its use of memory, in bytes. */
size_t flow_size(const struct flow *flow);

/* Before the instruction at OFFSET; or, if IN_CALL, during the call that returns to OFFSET.
 * False if the scan does not reach it. */
bool flow_state_at(const struct flow *flow, size_t offset, bool in_call, struct flow_state *state);
