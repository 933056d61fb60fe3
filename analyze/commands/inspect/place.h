/* Resolves a name such as `heap+0x28` or `barrier_sync[2]` to an address in one snapshot. */
#pragma once

#include "analyze/commands/inspect/choice.h"

struct memory_place {
	uint64_t address;
	uint64_t size;	    /* from there to the end of the named thing; 0 if unknown */
	uint64_t slot_size; /* 0 unless it is in an array */
	int64_t lds_wave;   /* the wave whose LDS it is in, or 0. Then the size is a hard limit */
};

/* TEXT is ADDRESS, NAME or NAME[SLOT], and then perhaps +OFFSET. WAVE_ID may be 0; otherwise
 * it says whose LDS and kernel arguments are meant. */
MUST_CHECK struct error *place_find(struct job *job, const struct chosen_snapshot *snapshot,
				    int64_t wave_id, const char *text, struct memory_place *place);
