/* Turns a loop's deciding tests into words, values and conditions. */
#pragma once

#include "schema/replay/exits.h"

struct wait_list {
	VEC(struct wait) waits;
	struct replay_site site; /* of the first deciding load in the code, if there are waits */
};

/* Adds the words whose test does not yet have the exit's outcome or, with SATISFIED, those whose
 * test has it already. */
void waits_add(struct wait_list *list, const struct loop *loop, const struct exit *exit,
	       bool satisfied);
/* Sorts the words and merges repeats. */
void waits_finish(struct wait_list *list);
