/* What differs between GPU families, chosen from the dump. */
#pragma once

#include "schema/gpu/state.h"

enum gpu_generation { GFX9 = 9, GFX10, GFX11, GFX12 };

/* The instruction sets that the stepper covers. */
enum gpu_isa { ISA_NONE, ISA_GFX90A, ISA_GFX942, ISA_GFX950 };

struct gpu_family {
	const char *name;
	enum gpu_generation generation;
	enum gpu_isa isa;
	bool flat_scratch;	 /* the stack pointer counts lane bytes, not wave bytes */
	uint16_t barrier_opcode; /* the top half of the instruction that waits at a barrier */
	const struct save_layout *layout;
};

/* NULL for a GPU that this version cannot decode. */
const struct gpu_family *gpu_family_find(uint32_t gfx_target_version);
