/* A saved wave whose registers and scratch a test fills in, over one code object. */
#pragma once

#include "analyze/amdgpu/unwind/unwind.h"
#include "tests/support/test.h"

#define MADE_WAVE_BIAS UINT64_C(0x7f0000200000)
enum { MADE_WAVE_VGPRS = 64, MADE_WAVE_SCRATCH_WORDS = 1 << 14 };

struct made_wave {
	struct test_memory memory;
	struct gpu_device device;
	struct gpu_workgroup workgroup;
	struct wave_slot slot;
	struct wave wave;
	struct code_map code;
	struct unwinder *unwinder;
	uint32_t vgprs[MADE_WAVE_VGPRS * MAX_LANES], scratch[MADE_WAVE_SCRATCH_WORDS];
};

/* Takes IMAGE. All lanes are on, and all else is zero. */
struct made_wave *made_wave_create(struct code_image *image, uint32_t gfx_target_version,
				   unsigned lane_count);
void made_wave_destroy(struct made_wave *made);
DEFINE_CLEANUP(struct made_wave, made_wave_destroy)
#define MADE_WAVE CLEANUP(made_wave_destroy_at) struct made_wave

uint32_t *made_wave_vgpr(struct made_wave *made, unsigned number);
