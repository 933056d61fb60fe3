/* What differs between GPU families, chosen from the dump. */
#pragma once

#include "schema/gpu/state.h"

enum gpu_generation { GFX9 = 9, GFX10, GFX11, GFX12 };

/* Instruction sets, in order of age. */
enum gpu_isa {
	ISA_NONE,
	ISA_GFX908,
	ISA_GFX90A,
	ISA_GFX942,
	ISA_GFX950,
	ISA_GFX10,
	ISA_GFX11,
	ISA_GFX12,
	ISA_GFX1250
};

/* What limits how many workgroups fit at once. */
struct compute_unit {
	uint32_t simds, lds_bytes;
	/* One SIMD's file of VGPRs and AGPRs, and the unit in which a wave is given its part. */
	uint32_t vector_bytes, vector_granule;
};

struct gpu_family {
	const char *name;
	enum gpu_generation generation;
	enum gpu_isa isa;
	bool flat_scratch; /* the stack pointer counts lane bytes, not wave bytes */
	const struct save_layout *layout;
	struct compute_unit compute_unit;
};

/* NULL for a GPU that this version cannot decode. */
const struct gpu_family *gpu_family_find(uint32_t gfx_target_version);
