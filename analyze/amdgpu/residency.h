/* How many of a kernel's workgroups a GPU can hold at once. */
#pragma once

#include "schema/gpu/state.h"

struct residency {
	uint64_t workgroups;
	const char *limited_by; /* NULL if the limit is unknown */
};

/* WAVE is one of the kernel's, and shows what each was given. Known for gfx9 only. */
struct residency residency_limit(const struct gpu_device *device, const struct wave_slot *wave,
				 uint64_t waves_per_workgroup);
