/* The AMD-specific part of a saved wave's state. */
#pragma once

#include "schema/amdgpu/state.h"
#include "schema/gpu/vendor.h"

enum { HWREG_COUNT = 16, TTMP_COUNT = 16 };

struct amdgpu_wave {
	uint64_t vcc, flat_scratch;
	uint32_t m0, status, mode;
	bool scc, in_barrier_bit, vgprs_void;
	bool scratch_conflict; /* the wave and its queue disagree on where its scratch is */
	uint32_t hwregs[HWREG_COUNT], ttmps[TTMP_COUNT]; /* see layout.h */
} __attribute__((may_alias));

_Static_assert(sizeof(struct amdgpu_wave) <= WAVE_VENDOR_WORDS * sizeof(uint64_t), "it fits");

static inline struct amdgpu_wave *amdgpu_wave(const struct wave *wave)
{
	return (struct amdgpu_wave *)wave->vendor_state;
}

extern const struct gpu_vendor amdgpu_vendor;

/* The parts of amdgpu_vendor. */
extern const struct stepper amdgpu_stepper;
bool amdgpu_read_wave(const struct gpu_state *state, struct memory *memory, struct wave *wave);
size_t amdgpu_system_registers(const struct wave *wave,
			       struct system_register registers[SYSTEM_REGISTER_LIMIT]);
