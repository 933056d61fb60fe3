/* Finds whether a polling loop has a second way out, on something that it computes itself. */
#pragma once

#include "schema/replay/exits.h"

struct count_finding {
	/* True for work that polls an abort word, and for a wait that gives up after so many turns:
	 * a snapshot cannot tell those apart. A count that leads straight to a trap is only the
	 * latter. */
	bool ends_loop;
	/* The wave has only a few turns left, so others in the same loop may show more. */
	bool is_this_waves_only;
};

/* Adds to SIDE_PATHS the PCs that the wave may pass through without leaving the loop. */
struct count_finding loop_find_count(const struct loop *loop, struct map *side_paths);
