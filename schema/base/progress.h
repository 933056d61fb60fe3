/* One line of progress on stderr, shown only on a terminal and only after a second. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "schema/base/clock.h"

struct progress {
	const char *label;
	uint64_t total;
	atomic_uint_fast64_t done, next_draw_ns;
	atomic_bool drawn;
};

void progress_begin(struct progress *progress, const char *label, uint64_t total);
/* Any thread may call this. */
void progress_add(struct progress *progress, uint64_t amount);
void progress_end(struct progress *progress);
