#include "schema/replay/delay.h"

void delay_begin(struct delay *delay, const struct sandbox *sandbox, uint64_t pc)
{
	own_state_keep(&delay->state, sandbox);
	delay->branch_pc = pc;
	delay->stage = DELAY_WATCHED;
}

void delay_turn(struct delay *delay, struct sandbox *sandbox, uint64_t pc)
{
	if (delay->stage != DELAY_WATCHED || pc != delay->branch_pc)
		return;
	own_state_taint_changes(&delay->state, sandbox, TAINT_UNKNOWN);
	delay->stage = DELAY_TAINTED;
}

/* The counter is tainted but still has its true value, so the first test shows which result stays
 * in the loop. The next turn gets the opposite. If some other test is the real exit, it stays
 * unknown. */
void delay_compare(struct delay *delay, uint64_t pc, struct comparison *comparison)
{
	if (delay->stage == DELAY_TAINTED) {
		delay->test_pc = pc;
		delay->staying = comparison->result;
		delay->stage = DELAY_TESTED;
		comparison->taint = 0;
	} else if (delay->stage == DELAY_TESTED && pc == delay->test_pc) {
		delay->stage = DELAY_NONE;
		comparison->result = ~delay->staying;
		comparison->taint = 0;
	}
}
