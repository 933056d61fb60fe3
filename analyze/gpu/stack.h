/* The call stack of a saved wave, as any vendor's unwinder gives it. */
#pragma once

#include "analyze/gpu/code_map.h"
#include "schema/gpu/state.h"

enum { STACK_DEPTH_LIMIT = 256 };

enum frame_method { FOUND_BY_PC, FOUND_BY_CFI, FOUND_BY_PROLOGUE, FOUND_BY_DRIVER };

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

/* One value in each lane of a wave. */
struct argument {
	uint64_t lanes; /* that are known */
	bool is_uniform;
	bool is_entry_value; /* false if the function may have changed it since it was called */
	uint64_t value;	     /* in the lowest of the lanes */
	uint64_t values[MAX_LANES]; /* set only for those lanes, and only unless is_uniform */
};

/* PC is a return address if IS_OUTER. */
struct gpu_frame gpu_frame_at(const struct code_map *code, uint64_t pc, bool is_outer);

/* "pc", "cfi", "prologue" or "driver". */
const char *frame_method_name(enum frame_method method);
/* Such as "the return address was not saved"; NULL for STACK_COMPLETE. */
const char *stack_end_reason(enum stack_end end);
