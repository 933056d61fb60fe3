/* All that the unwinder needs at one address, worked out once for every wave and PE. */
#pragma once

#include "analyze/amdgpu/unwind/rules.h"
#include "schema/base/map.h"
#include "schema/gpu/image.h"

/* When the scans that an image keeps hold more than this, they are dropped. */
enum { SCAN_CACHE_LIMIT = 64 << 20 };

enum { PLAN_SET_WORDS = REG_COUNT / 64, PLAN_MASK_LIMIT = 32 };

struct moved {
	uint16_t reg;
	struct origin origin;
};

struct plan {
	bool is_outermost;
	bool is_unreachable; /* it is meant to be a return address, but no call precedes it */
	bool is_from_cfi;
	bool flat_scratch;
	uint16_t exec_home; /* the lanes that the source has on: REG_EXEC, a copy, or REG_NONE */

	enum {
		FRAME_POINTER_OWN,
		FRAME_POINTER_CALLERS,	  /* it is not yet set, or was restored */
		FRAME_POINTER_FROM_STACK, /* it is also the stack pointer plus frame_offset */
	} frame_pointer;
	int32_t frame_offset;

	/* Each register is in one of the sets, or in the list, or else surely unmoved. */
	uint64_t lost[PLAN_SET_WORDS], doubtful[PLAN_SET_WORDS];
	VEC(struct moved) moved;

	/* Each holds some of the lanes that entered, in one half of exec. */
	VEC(struct moved) masks;
	/* The slots that surely hold what was passed in a register. */
	VEC(struct origin) untouched_slots;
};

static inline uint64_t plan_key(const struct code_target *target, uint64_t address, bool in_call)
{
	return hash_mix(hash_mix((uintptr_t)target->family, address),
			2 * target->lane_count + in_call);
}

/* IN_CALL says that ADDRESS is a return address. Cached, behind a lock. */
const struct plan *image_plan(struct code_image *image, const struct code_target *target,
			      uint64_t address, bool in_call);

/* Where the caller's REG is. */
struct origin plan_origin(const struct plan *plan, unsigned reg);
