/* Each register that changes from one turn to the next is tainted as if it were the clock. Each
 * test of such a value is then forced one way and the other, to see whether the wave stays in its
 * loop. */
#include "schema/replay/counts.h"

/* The first turn may hold values from before the loop, and the next two show which registers are
 * counters. The rest let the counter of an outer loop change too. */
enum { TURNS = 8 };

struct count_search {
	const struct loop *loop;
	struct own_state state;
	bool stores_results; /* in the last run */
	VEC(uint64_t) tried; /* the PCs of tests */
	struct map *side_paths;
};

/* Drops the stores that a turn made beyond the first USUAL. If they depend on a counter they are
 * results of work, unless the turn also read the clock: then they are a log record. */
static void forget_stores(struct count_search *search, size_t usual)
{
	struct sandbox *sandbox = search->loop->sandbox;

	while (sandbox->changed_count > usual)
		if (sandbox->changed[--sandbox->changed_count].taint & TAINT_CLOCK)
			search->stores_results |= !search->loop->probe->read_clock;
}

static bool goes_round(struct count_search *search, const struct steering *steering,
		       taint_t of_changes)
{
	const struct loop *loop = search->loop;
	struct trace *probe = loop->probe;

	trace_run(probe, loop->sandbox, loop->wave, steering);
	search->stores_results = false;

	size_t usual = loop->sandbox->changed_count, first_step = probe->pcs.count;

	for (unsigned turn = 1; turn < TURNS && probe->ending == ENDED_AT_TEST; turn++) {
		if (turn > 2)
			own_state_taint_changes(&search->state, loop->sandbox, of_changes);
		own_state_keep(&search->state, loop->sandbox);
		probe->read_clock = false;
		trace_resume(probe);
		forget_stores(search, usual);
	}
	if (probe->ending != ENDED_AT_TEST)
		return false;
	for (size_t step = first_step; step < probe->pcs.count; step++)
		map_put(search->side_paths, probe->pcs.items[step], true);
	return true;
}

/* Whether a probe that stopped looping left the loop, rather than trapping or lacking memory. */
static bool has_left(const struct loop *loop)
{
	/* A dump need not hold an abort word that is read only now and then. */
	if (loop->probe->ending == ENDED_UNKNOWN_INPUT && loop->sandbox->missed)
		return false;
	return loop->probe->ending != ENDED_TRAPPED;
}

static bool leaves(struct count_search *search, const struct steering *steering)
{
	return goes_round(search, steering, TAINT_CLOCK) ? search->stores_results :
							   has_left(search->loop);
}

static bool was_tried(const struct count_search *search, uint64_t pc)
{
	return vec_find(tried, &search->tried, *tried == pc);
}

/* Forces both outcomes of each test of a counter that the last probe, under STEERING, revealed. */
static bool some_new_test_leaves(struct count_search *search, const struct steering *steering)
{
	const struct trace *probe = search->loop->probe;
	size_t first = search->tried.count;

	for (size_t i = 0; i < probe->clock_test_count; i++)
		if (!steering_find(steering, probe->clock_tests[i]) &&
		    !was_tried(search, probe->clock_tests[i]))
			vec_push(&search->tried, probe->clock_tests[i]);
	/* No back-off has this many tests of counters, so the loop is doing work. */
	if (probe->clock_test_count == NOTED_CLOCK_TEST_LIMIT ||
	    search->tried.count >= NOTED_CLOCK_TEST_LIMIT)
		return true;
	for (size_t i = search->tried.count; i-- > first;) {
		for (int outcome = 0; outcome < 2; outcome++) {
			struct steering held = *steering;

			steering_force(&held, search->tried.items[i], outcome);
			if (leaves(search, &held) ||
			    (probe->ending == ENDED_AT_TEST && some_new_test_leaves(search, &held)))
				return true;
		}
	}
	return false;
}

struct count_finding loop_find_count(const struct loop *loop, struct map *side_paths)
{
	const struct trace *trace = loop->trace;
	struct count_search search = { .loop = loop, .side_paths = side_paths };
	struct steering steering = *loop->steering;
	struct count_finding found = { 0 };

	steering.counted_test = trace->tests.items[trace->turn_ends[2]].operands_key;
	steering.skips_delays = true;
	steering.step_limit = TURNS * trace->pcs.count + STEP_LIMIT / 10;
	if (goes_round(&search, &steering, TAINT_CLOCK))
		found.ends_loop = search.stores_results || some_new_test_leaves(&search, &steering);
	else if (!goes_round(&search, &steering, 0)) /* it ends even with nothing tainted */
		found = (struct count_finding){ has_left(loop), .is_this_waves_only = true };
	own_state_deinit(&search.state);
	free(search.tried.items);
	return found;
}
