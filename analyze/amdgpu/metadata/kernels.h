/* Reads the metadata note of AMD's code objects. */
#pragma once

#include "schema/gpu/kernel.h"

/* The kernel whose code or descriptor holds ADDRESS; NULL if there is none. */
const struct kernel_info *code_image_kernel(struct code_image *image, uint64_t address);
