#pragma once

#include "capture/gpu/backend.h"

extern const struct gpu_backend amdgpu_backend;

MUST_CHECK struct error *amdgpu_check_stall(struct stall_watch *watch, struct live_memory *live,
					    uint64_t limit_ns);
