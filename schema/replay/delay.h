/* Skips a long loop that touches no shared memory, such as a busy delay between two polls. Every
 * register that the loop changes becomes unknown, so a run that uses its results is inconclusive.
 */
#pragma once

#include "schema/replay/own_state.h"

struct delay {
	enum { DELAY_NONE, DELAY_WATCHED, DELAY_TAINTED, DELAY_TESTED } stage;
	struct own_state state;
	uint64_t branch_pc, test_pc;
	uint64_t staying; /* the result of its test that keeps the wave in it */
};

/* Call these after a backward branch at PC: the first when the loop is found to be long, and the
 * second on each later turn. */
void delay_begin(struct delay *delay, const struct sandbox *sandbox, uint64_t pc);
void delay_turn(struct delay *delay, struct sandbox *sandbox, uint64_t pc);

/* Called for each comparison of unknown values. If it is the delay's exit test, sets its result. */
void delay_compare(struct delay *delay, uint64_t pc, struct comparison *comparison);
