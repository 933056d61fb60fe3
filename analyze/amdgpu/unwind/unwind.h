/* The call stack of a saved wave, and the arguments of its frames. */
#pragma once

#include "analyze/gpu/source.h"
#include "analyze/gpu/stack.h"
#include "schema/amdgpu/wave.h"

/* Serves one thread and one snapshot. It reads code from the images, and all else from MEMORY. */
struct unwinder *unwinder_create(const struct code_map *code, struct memory *memory);
void unwinder_destroy(struct unwinder *unwinder);
DEFINE_CLEANUP(struct unwinder, unwinder_destroy)

/* The result lasts until the next call. So must WAVE, if its arguments are read. */
const struct gpu_stack *unwind_wave(struct unwinder *unwinder, const struct wave *wave);

/* Reads a PARAMETER of real frame FRAME, or of a function inlined into it, in the wave that was
 * unwound last. False if no lane is known both to have entered the call and to hold the value.
 * Signed values are sign-extended. */
bool unwinder_argument(struct unwinder *unwinder, size_t frame, const struct parameter *parameter,
		       struct argument *argument);
