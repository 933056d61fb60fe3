/* The line table of nvcc -lineinfo, which comes with no .debug_info. An extension to it gives each
 * row of inlined code its function's name, and the row of its call site. libdw 0.185 skips that. */
#pragma once

#include "schema/dwarf/symbolizer.h"
#include "schema/gpu/image.h"

/* FOUND has what the symbolizer says of ADDRESS, and gains any lines and inlined calls that it
 * lacks. */
void nvidia_add_lines(struct code_image *image, uint64_t address, struct symbolized *found);
