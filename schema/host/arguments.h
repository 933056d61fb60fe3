/* The integer and pointer arguments of a call that is under way, with no debug information.
 *
 * The callee's machine code shows where it keeps those that it still needs. The caller's shows
 * those that were constants, or copies of something that it still holds. Only for x86-64. */
#pragma once

#include "schema/host/backtraces.h"

enum { HOST_ARGUMENT_LIMIT = 12 };

struct host_arguments {
	uint64_t values[HOST_ARGUMENT_LIMIT];
	uint8_t sizes[HOST_ARGUMENT_LIMIT]; /* how many low bytes are known: 0, 4 or 8 */
};

/* The arguments of FRAME's function. MEMORY is the whole process's, for its code and variables.
 * Past the sixth, whatever lies on the stack is given, so the caller must know how many there are.
 */
struct host_arguments host_frame_arguments(const struct host_backtraces *backtraces,
					   struct memory *memory, const struct host_stack *stack,
					   const struct host_frame *frame);

/* The function that FRAME called, past any PLT entry, or 0. After a tail call it has no frame. */
uint64_t host_frame_call_target(const struct host_backtraces *backtraces, struct memory *memory,
				const struct host_stack *stack, const struct host_frame *frame);

static inline bool host_argument_int(const struct host_arguments *arguments, unsigned position,
				     int32_t *value)
{
	if (position >= HOST_ARGUMENT_LIMIT || !arguments->sizes[position])
		return false;
	*value = (int32_t)arguments->values[position];
	return true;
}

/* 0 if it is unknown. */
static inline uint64_t host_argument_pointer(const struct host_arguments *arguments,
					     unsigned position)
{
	return position < HOST_ARGUMENT_LIMIT && arguments->sizes[position] == sizeof(uint64_t) ?
		       arguments->values[position] :
		       0;
}
