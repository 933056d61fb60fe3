/* The instructions of a CUDA core. */
#pragma once

#include "schema/nvidia/core.h"
#include "schema/nvidia/sass/instruction.h"

enum cuda_fetch { FETCH_MISSING, FETCH_UNSUPPORTED, FETCH_DECODED };

/* Decodes the instruction at ADDRESS, with the address that the loader wrote into it, if any. */
enum cuda_fetch cuda_fetch(const struct cuda_core *core, struct memory *memory, unsigned sm,
			   uint64_t address, struct sass_instruction *instruction);
