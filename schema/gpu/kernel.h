/* A kernel's arguments, as its code object declares them. */
#pragma once

#include "schema/gpu/image.h"

#define KERNEL_SUFFIX ".kd"

struct kernel_argument {
	const char *name;      /* NULL unless the compiler recorded it */
	const char *kind;      /* such as "global_buffer" or "by_value" */
	uint32_t offset, size; /* in the kernarg segment */
	bool is_hidden;	       /* the runtime adds it */
};

struct kernel_info {
	const char *symbol; /* of its descriptor: the mangled name, then ".kd" */
	VEC(struct kernel_argument) arguments;
};

/* False if the argument is not in MEMORY, or is wider than 8 bytes. */
static inline bool kernel_argument_read(const struct kernel_argument *argument,
					struct memory *memory, uint64_t kernarg, uint64_t *value)
{
	uint64_t bits = 0;

	if (argument->size > sizeof(bits) ||
	    !memory_read(memory, kernarg + argument->offset, &bits, argument->size))
		return false;
	*value = bits;
	return true;
}
