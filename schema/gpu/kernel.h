/* What a code object's metadata note says of its kernels. */
#pragma once

#include "schema/gpu/image.h"

#define KERNEL_SUFFIX ".kd"

struct kernel_argument {
	const char *name, *type; /* NULL unless the compiler recorded them */
	const char *kind;	 /* such as "global_buffer" or "by_value" */
	uint32_t offset, size;	 /* in the kernarg segment */
	bool is_hidden;		 /* the runtime adds it */
};

struct kernel_info {
	const char *symbol; /* of its descriptor: the mangled name, then ".kd" */
	VEC(struct kernel_argument) arguments;
};

/* The kernel whose code or descriptor holds ADDRESS; NULL if there is none. */
const struct kernel_info *code_image_kernel(struct code_image *image, uint64_t address);

/* False if the argument is not in MEMORY, or is wider than 8 bytes. */
bool kernel_argument_read(const struct kernel_argument *argument, struct memory *memory,
			  uint64_t kernarg, uint64_t *value);
