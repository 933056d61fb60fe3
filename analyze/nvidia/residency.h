#pragma once

#include "analyze/gpu/reader.h"

struct residency nvidia_residency(const struct gpu_state *state,
				  const struct gpu_dispatch *dispatch, const struct wave_slot *wave,
				  uint64_t warps_per_block);
