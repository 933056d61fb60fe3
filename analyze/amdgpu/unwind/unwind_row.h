/* The unwind row of one address: where each of the caller's registers is. It merges CFI with the
 * prologue scan, and is worked out once for all waves and PEs. */
#pragma once

#include "analyze/amdgpu/unwind/rules.h"
#include "schema/base/map.h"
#include "schema/gpu/image.h"

/* When the scans that an image keeps hold more than this, they are dropped. */
enum { SCAN_CACHE_LIMIT = 64 << 20 };

enum { ROW_SET_WORDS = REG_COUNT / 64, ROW_MASK_LIMIT = 32 };

struct moved {
	uint16_t reg;
	struct origin origin;
};

struct unwind_row {
	bool is_outermost;
	bool is_unreachable; /* it is meant to be a return address, but no call precedes it */
	bool is_from_cfi;
	bool flat_scratch;
	uint16_t exec_home; /* the source program's exec mask: REG_EXEC, a copy, or REG_NONE */

	enum {
		FRAME_POINTER_OWN,
		FRAME_POINTER_CALLERS,	  /* it is not yet set, or was restored */
		FRAME_POINTER_FROM_STACK, /* it is also the stack pointer plus frame_offset */
	} frame_pointer;
	int32_t frame_offset;

	/* Each register is in one of the sets, or in the list, or else surely unmoved. */
	uint64_t lost[ROW_SET_WORDS], doubtful[ROW_SET_WORDS];
	VEC(struct moved) moved;

	/* Saved copies of one half of exec. Each shows some of the lanes that entered the function.
	 */
	VEC(struct moved) masks;
	/* Stack slots that still hold an argument as it was passed. */
	VEC(struct origin) untouched_slots;
};

static inline uint64_t unwind_row_key(const struct code_target *target, uint64_t address,
				      bool in_call)
{
	return hash_mix(hash_mix((uintptr_t)target->family, address),
			2 * target->lane_count + in_call);
}

/* IN_CALL says that ADDRESS is a return address. Cached, behind a lock. */
const struct unwind_row *image_unwind_row(struct code_image *image,
					  const struct code_target *target, uint64_t address,
					  bool in_call);

/* Where the caller's REG is. */
struct origin unwind_row_origin(const struct unwind_row *row, unsigned reg);
