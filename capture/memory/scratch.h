/* Copies the waves' scratch, which holds their stacks, within a size and a time. */
#pragma once

#include "capture/memory/copies.h"
#include "schema/gpu/state.h"

/* Of all live waves together. VRAM is read a page at a time, so the time may run out first. */
enum { SCRATCH_LIMIT = 512 << 20, SCRATCH_SECONDS = 3 };

/* Past a limit, waves keep only the bottom of their stacks, and the result says so. */
MUST_CHECK struct error *keep_scratch(struct copies *copies, const struct gpu_state *state);
