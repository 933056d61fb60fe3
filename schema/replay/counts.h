/* Finds whether a polling loop can also end on a value that it computes, such as a counter. */
#pragma once

#include "schema/replay/exits.h"

struct count_finding {
	/* True both for work that polls an abort word and for a wait that gives up after some
	 * number of turns, since a snapshot cannot tell them apart. False if the counter leads
	 * straight to a trap. */
	bool ends_loop;
	/* This wave's counter has nearly run out, so the result must not be reused for other waves.
	 */
	bool is_this_waves_only;
};

/* Adds to SIDE_PATHS the PCs that the wave may pass through without leaving the loop. */
struct count_finding loop_find_count(const struct loop *loop, struct map *side_paths);
