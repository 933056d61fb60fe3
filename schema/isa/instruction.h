/* Decoding of gfx90a, gfx942 and gfx950 instructions. */
#pragma once

#include <stddef.h>

#include "schema/gpu/family.h"

enum { MAX_INSTRUCTION_SIZE = 16 };

/* Holds no address and no pointer to its bytes, so it can be cached. */
struct instruction {
	uint8_t size;
};

/* False if the bytes are cut short or have no known encoding. An instruction that cannot be
 * stepped still decodes, with the right size. */
bool instruction_decode(enum gpu_isa isa, const void *bytes, size_t size,
			struct instruction *instruction);

/* The mnemonic, or NULL if it is not in the table. */
const char *instruction_name(const struct instruction *instruction);
