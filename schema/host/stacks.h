/* Copies of the threads' stacks, taken in the pause and unwound after it. */
#pragma once

#include "schema/base/memory.h"
#include "schema/host/maps.h"
#include "schema/host/thread.h"

enum {
	STACK_SIZE_LIMIT = 16 << 20,
	STACKS_TOTAL_LIMIT = 256 << 20,
	SHORT_STACK_SIZE_LIMIT = 128 << 10, /* past that total, and where the end is not known */
};

struct stack_copy {
	struct address_range range;
	uint8_t *bytes;
	/* The leading bytes that are surely stack. A coroutine's or a signal handler's stack has no
	 * known end and may lie in the heap, so there this grows as the unwinder reads. */
	uint64_t stack_size;
};

struct stack_copies {
	struct memory memory;
	VEC(struct stack_copy) list; /* by address */
};

/* FIRST_STACK_END is where the main thread's frames end and its arguments begin. */
void stack_copies_take(struct stack_copies *copies, const struct host_threads *threads,
		       uint64_t first_stack_end, const struct host_maps *maps,
		       struct memory *memory);
void stack_copies_deinit(struct stack_copies *copies);
