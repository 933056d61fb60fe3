/* Chooses the memory that waves need: all that replay reads, the neighbours of each awaited word,
 * and windows around the pointers in registers, in case replay is wrong or cannot run. */
#pragma once

#include "capture/memory/copies.h"
#include "schema/gpu/state.h"

enum {
	NEIGHBOUR_BYTES = 64,
	/* Each limits the pages that are fetched for a whole process. */
	REPLAY_PAGE_LIMIT = 65536,
	WINDOW_PAGE_LIMIT = 256,
	UNEXPLAINED_WINDOW_PAGE_LIMIT = 8192,
	/* Of the waves that replay explains, this many get windows too. */
	WINDOW_WAVE_LIMIT = 1024,
};

struct wave_needs {
	struct ranges code;	 /* the waves' PCs */
	size_t waves_over_limit; /* whose replay was cut short by REPLAY_PAGE_LIMIT */
};

/* The saved waves must be among the copies already. */
struct wave_needs keep_for_waves(struct copies *copies, const struct gpu_state *state);
