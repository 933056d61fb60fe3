/* Compares two buffers of one type and count, element by element. */
#pragma once

#include "analyze/commands/inspect/buffer.h"

/* Two finite values differ if |a - b| / max(floor, min(|a|, |b|)) is above the limit. */
struct tolerance {
	double limit, floor;
	bool equal_nonfinite; /* NaN matches NaN, and an infinity itself. Else they match nothing */
};

struct differing_pair {
	uint64_t index;
	uint8_t elements[2][sizeof(uint64_t)];
	double error; /* NaN unless both are finite */
};

struct buffer_comparison {
	uint64_t compared, differing; /* only pairs of which both are known */
	uint64_t nans[2], infinities[2];
	uint64_t unknown, first_unknown;
	struct differing_pair first;   /* if any differ */
	struct differing_pair largest; /* the first with the largest error, if that is above 0 */
};

/* Uses every processor. */
struct buffer_comparison compare_buffers(const struct buffer buffers[2],
					 const struct tolerance *tolerance);
