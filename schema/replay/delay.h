/* Cuts short a long loop that touches no shared memory, such as a busy delay between two polls.
 * All that the loop changes becomes unknown, so a wave that uses what it computed there is lost. */
#pragma once

#include "schema/replay/own_state.h"

struct delay {
	enum { DELAY_NONE, DELAY_WATCHED, DELAY_TAINTED, DELAY_TESTED } stage;
	struct own_state state;
	uint64_t branch_pc, test_pc;
	uint64_t staying; /* the result of its test that keeps the wave in it */
};

/* Both follow a backward branch at PC. The first is for the turn that makes the loop a long one. */
void delay_begin(struct delay *delay, const struct sandbox *sandbox, uint64_t pc);
void delay_turn(struct delay *delay, struct sandbox *sandbox, uint64_t pc);

/* Takes a comparison of unknown values. If it is the loop's own, gives it a known result. */
void delay_compare(struct delay *delay, uint64_t pc, struct comparison *comparison);
