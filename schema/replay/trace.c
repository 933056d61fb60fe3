/* Steps the wave, and follows its calls and its loops. */
#include "schema/replay/tracing.h"

enum {
	/* Loop turns with no coherent load and no sleep, after which a wave is just computing. */
	IDLE_TURN_LIMIT = 48,
	/* Of those, the last must have loaded no shared word at all for the loop to be a delay. */
	QUIET_TURNS = 8,
	/* Enough backward branches to leave a delay, even in unoptimised code. */
	DELAY_EXIT_TURNS = 24,
	/* Sleeps between two polls, as in a back-off. */
	SLEEP_LIMIT = 2048,
};

static void on_call(struct trace *trace, uint64_t return_address)
{
	struct call outer = *innermost_call(trace, trace->callers.innermost);

	/* Going back into the frame that the wave was saved in gives its sites the same names. */
	if (!outer.depth && trace->callers.returns &&
	    trace->returned_to[trace->callers.returns - 1] == return_address) {
		trace->callers.returns--;
		return;
	}
	if (outer.depth == CALL_LIMIT) {
		trace_end(trace, ENDED_AT_LIMIT);
		return;
	}
	vec_push(&trace->calls, (struct call){ return_address, hash_mix(outer.hash, return_address),
					       trace->callers.innermost, outer.depth + 1 });
	trace->callers.innermost = (uint32_t)trace->calls.count;
}

/* Tail calls and long branches leave the callers as they are. */
static void on_jump(struct trace *trace, uint64_t target)
{
	if (trace->callers.innermost) {
		const struct call *call = innermost_call(trace, trace->callers.innermost);

		if (call->return_address == target)
			trace->callers.innermost = call->outer;
		return;
	}
	if (!trace->sandbox->stepper->follows_call(trace->sandbox->machine, target))
		return;
	if (trace->callers.returns == CALL_LIMIT) {
		trace_end(trace, ENDED_AT_LIMIT);
		return;
	}
	trace->returned_to[trace->callers.returns++] = target;
	trace->most_returns = MAX(trace->most_returns, trace->callers.returns);
}

static void on_backward_branch(struct trace *trace, uint64_t pc)
{
	trace->quiet_turns++;
	if (++trace->idle_turns <= IDLE_TURN_LIMIT)
		return;
	if (!trace->steering->skips_delays || trace->quiet_turns < QUIET_TURNS ||
	    trace->idle_turns > IDLE_TURN_LIMIT + DELAY_EXIT_TURNS) {
		trace_end(trace, ENDED_IDLE);
	} else if (trace->idle_turns == IDLE_TURN_LIMIT + 1) {
		trace->skipped_delay = true;
		delay_begin(&trace->delay, trace->sandbox, pc);
	} else {
		delay_turn(&trace->delay, trace->sandbox, pc);
	}
}

static void step(struct trace *trace)
{
	struct machine *machine = trace->sandbox->machine;
	uint64_t pc = machine->pc;

	vec_push(&trace->pcs, pc);
	switch (trace->sandbox->stepper->step(machine, &trace->bus)) {
	case STEP_NO_CODE:
		trace_end(trace, ENDED_NO_CODE);
		break;
	case STEP_BRANCH:
		trace_on_branch(trace, machine, pc);
		/* fall through */
	case STEP_NEXT:
		if (machine->pc <= pc)
			on_backward_branch(trace, pc);
		break;
	case STEP_CALL:
		on_call(trace, machine->fall_through);
		break;
	case STEP_JUMP:
		on_jump(trace, machine->pc);
		break;
	case STEP_SLEEP:
		/* A pause that only the clock ends would never finish. */
		if (!trace->clock_test_count && ++trace->sleeps < SLEEP_LIMIT)
			trace->idle_turns = 0;
		break;
	case STEP_BARRIER:
		if (trace->steering->passes_barriers)
			trace->after_barrier = trace->pcs.count;
		else
			trace_end(trace, ENDED_AT_BARRIER);
		break;
	case STEP_TRAP:
		trace_end(trace, ENDED_TRAPPED);
		break;
	case STEP_UNSUPPORTED:
		trace_end(trace, ENDED_UNSUPPORTED);
		break;
	case STEP_UNKNOWN_INPUT:
		trace_end(trace, ENDED_UNKNOWN_INPUT);
		break;
	default:
		trace_end(trace, ENDED_MOVING);
	}
	if (++trace->sandbox->steps >= trace->steering->step_limit)
		trace_end(trace, ENDED_AT_LIMIT);
}

static void on_fill_vector(struct bus *bus, unsigned number, struct vector *vector)
{
	sandbox_fill_vector(CONTAINER_OF(bus, struct trace, bus)->sandbox, number, vector);
}

static uint64_t on_clock(struct bus *bus)
{
	CONTAINER_OF(bus, struct trace, bus)->read_clock = true;
	return 0;
}

void trace_run(struct trace *trace, struct sandbox *sandbox, const struct wave *wave,
	       const struct steering *steering)
{
	trace->bus = (struct bus){ .access = trace_on_access,
				   .fill_vector = on_fill_vector,
				   .clock = on_clock,
				   .compared = trace_on_compared,
				   .selecting = trace_on_select };
	trace->sandbox = sandbox;
	trace->steering = steering;
	trace->polls.count = trace->tests.count = trace->feeds.count = 0;
	trace->numbers.count = trace->pcs.count = trace->calls.count = 0;
	trace->clock_test_count = trace->last_clock_step = trace->source_count = 0;
	trace->tests_of_polls = trace->idle_turns = trace->unsteady_turns = trace->branched_on = 0;
	trace->callers = (struct callers){ 0 };
	trace->skipped_data = trace->skipped_delay = false;
	trace->has_coherent_poll = trace->read_clock = false;
	trace->quiet_turns = trace->after_barrier = trace->relay.size = 0;
	trace->delay.stage = DELAY_NONE;
	trace->sleeps = trace->most_returns = 0;
	map_clear(&trace->latest_tests);
	sandbox_start(sandbox, wave);
	trace_resume(trace);
}

void trace_resume(struct trace *trace)
{
	map_clear(&trace->poll_counts);
	trace->sandbox->changing_writes = 0;
	trace->ended = false;
	while (!trace->ended)
		step(trace);
}

void trace_deinit(struct trace *trace)
{
	free(trace->polls.items);
	free(trace->tests.items);
	free(trace->feeds.items);
	free(trace->numbers.items);
	free(trace->pcs.items);
	free(trace->calls.items);
	own_state_deinit(&trace->delay.state);
	map_deinit(&trace->latest_tests);
	map_deinit(&trace->poll_counts);
}
