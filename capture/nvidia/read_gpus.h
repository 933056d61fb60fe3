/* Reads suspended GPUs into a small CUDA core.
 *
 * A call of the API costs about 30 us, and registers come a lane at a time. So it first reads where
 * each lane is, and then the registers of only the waves that are at no barrier. Those are
 * replayed, and the memory and the functions that replay reads are kept. */
#pragma once

#include "capture/nvidia/attach.h"

/* It lasts until the worker process ends. */
struct gpu_reading *gpu_reading_create(struct cuda_attachment *attachment);

/* The part that needs the GPUs suspended. */
MUST_CHECK struct error *gpu_reading_take(struct gpu_reading *reading);

struct gpu_reading_result {
	const void *core;
	size_t size;
	uint32_t wave_count;
	int64_t pe;	    /* or -1 */
	const char *advice; /* on what was left out; NULL if nothing was */
};

struct gpu_reading_result gpu_reading_finish(struct gpu_reading *reading);
