/* Where a function starts and ends, even in a stripped object. */
#pragma once

#include "analyze/amdgpu/unwind/cfi.h"
#include "schema/gpu/image.h"

/* NULL if no FDE covers ADDRESS. */
const struct fde *image_fde(struct code_image *image, uint64_t address);

/* By its symbol, its CFI, or else the code itself. Empty if ADDRESS is in none. */
struct address_range image_function_at(struct code_image *image, const struct code_target *target,
				       uint64_t address);
