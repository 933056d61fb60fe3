/* The call stack of a saved wave, and the arguments of its frames. */
#pragma once

#include "analyze/amdgpu/unwind/argument.h"
#include "analyze/amdgpu/unwind/source.h"
#include "schema/amdgpu/wave.h"
#include "schema/gpu/code_map.h"

enum { STACK_DEPTH_LIMIT = 256 };

enum frame_method { FOUND_BY_PC, FOUND_BY_CFI, FOUND_BY_PROLOGUE };

enum stack_end {
	STACK_COMPLETE,
	STACK_NO_CODE,
	STACK_NO_RULE,
	STACK_NOT_SAVED,
	STACK_BAD_RETURN,
	STACK_TOO_DEEP,
};

/* A real frame. code_image_source(code->image, address) adds those inlined into it. */
struct gpu_frame {
	uint64_t pc;			/* in an outer frame, the return address */
	const struct loaded_code *code; /* NULL if no image holds it; only in frame 0 */
	uint64_t address;		/* in the image, and 1 less in an outer frame */
	enum frame_method found_by;
};

struct gpu_stack {
	const struct gpu_frame *frames; /* innermost first; there is always one */
	size_t count;
	enum stack_end end;
};

/* Serves one thread and one snapshot. It reads code from the images, and all else from MEMORY. */
struct unwinder *unwinder_create(const struct code_map *code, struct memory *memory);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder, unwinder_destroy)

/* The result lasts until the next call. So must WAVE, if its arguments are read. */
const struct gpu_stack *unwind_wave(struct unwinder *unwinder, const struct wave *wave);

/* Reads a PARAMETER of the source place of real frame FRAME, in the wave that was unwound last.
 * False if no lane is known both to have entered the call and to hold the value. Signed values
 * are sign-extended. */
bool unwinder_argument(struct unwinder *unwinder, size_t frame, const struct parameter *parameter,
		       struct argument *argument);

/* "pc", "cfi" or "prologue". */
const char *frame_method_name(enum frame_method method);
/* Such as "the return address was not saved"; NULL for STACK_COMPLETE. */
const char *stack_end_reason(enum stack_end end);
