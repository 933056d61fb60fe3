/* Reads inputs out of zip, tar and compressed files. A member's name is only ever shown. */
#pragma once

#include "analyze/input/inputs.h"

#define BUNDLED_DUMPS "dumps.tar.zst"

/* The most that the inputs in an archive of this size may add up to. */
static inline uint64_t unpacked_size_limit(uint64_t archive_size)
{
	return (UINT64_C(1) << 30) + 256 * archive_size;
}

bool inputs_have_archives(const struct inputs *inputs);
/* Puts each archive's inputs in its place, in the order of their names. */
void inputs_unpack(struct inputs *inputs);
