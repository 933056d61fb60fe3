/* Windows of GPU memory around register values that look like pointers into it. */
#pragma once

#include "capture/memory/copies.h"
#include "schema/gpu/wave.h"

struct windows {
	struct address_range span; /* of all GPU memory, as a quick test */
	uint64_t before, after;	   /* the bytes to keep around a pointer */
	atomic_long pages_left, waves_left;
};

struct address_range gpu_memory_span(const struct live_memory *live);
void keep_windows(struct windows *windows, struct view *view, const struct wave *wave);
