/* Tells a buffer that the process still holds from one that it has freed. */
#pragma once

#include "schema/base/memory.h"

/* True only if glibc's malloc has a block in use that was made for BUFFER: the buffer itself, or a
 * Python `bytes` object of it. False for any other allocator, since nothing can be shown there. */
bool heap_block_is_in_use(struct memory *memory, struct address_range buffer);
