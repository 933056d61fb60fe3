/* Whatever changes from one turn to the next is treated as a clock. Each test of it is then held
 * one way and the other, to see whether the wave still goes round. */
#include "schema/replay/counts.h"

/* The first turn may hold values from before the loop. Two more show the counters, and the rest
 * give the counter of an outer loop time to show too, and to end it. */
enum { TURNS = 8 };

struct count_search {
	const struct loop *loop;
	struct own_state state;
	size_t usual_writes; /* the words of shared memory that the loop changes anyway */
	VEC(uint64_t) tried; /* the PCs of tests */
};

static bool goes_round(struct count_search *search, const struct steering *steering,
		       taint_t of_changes)
{
	const struct loop *loop = search->loop;

	trace_run(loop->probe, loop->sandbox, loop->wave, steering);
	for (unsigned turn = 1; turn < TURNS && loop->probe->ending == ENDED_AT_TEST; turn++) {
		if (turn > 2)
			own_state_taint_changes(&search->state, loop->sandbox, of_changes);
		own_state_keep(&search->state, loop->sandbox);
		trace_resume(loop->probe);
	}
	return loop->probe->ending == ENDED_AT_TEST;
}

static bool has_stored(const struct count_search *search)
{
	return search->loop->sandbox->changed_count > search->usual_writes;
}

/* For a run that did not go round. */
static bool has_left(const struct loop *loop)
{
	/* A dump need not hold an abort word that is read only now and then. */
	if (loop->probe->ending == ENDED_UNKNOWN_INPUT && loop->sandbox->missed)
		return false;
	return loop->probe->ending != ENDED_TRAPPED;
}

static bool leaves(struct count_search *search, const struct steering *steering)
{
	return goes_round(search, steering, TAINT_CLOCK) ? has_stored(search) :
							   has_left(search->loop);
}

static bool was_tried(const struct count_search *search, uint64_t pc)
{
	vec_each(tried, &search->tried)
		if (*tried == pc)
			return true;
	return false;
}

/* Tries the tests that the last run, under STEERING, was the first to show. */
static bool some_new_test_leaves(struct count_search *search, const struct steering *steering)
{
	const struct trace *probe = search->loop->probe;
	size_t first = search->tried.count;

	for (size_t i = 0; i < probe->clock_test_count; i++)
		if (!steering_find(steering, probe->clock_tests[i]) &&
		    !was_tried(search, probe->clock_tests[i]))
			vec_push(&search->tried, probe->clock_tests[i]);
	/* So many tests are no back-off, but work. */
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

struct count_finding loop_find_count(const struct loop *loop)
{
	const struct trace *trace = loop->trace;
	struct count_search search = { .loop = loop };
	struct steering steering = *loop->steering;
	struct count_finding found = { 0 };

	steering.counted_key = trace->tests.items[trace->turn_ends[2]].key;
	steering.skips_delays = true;
	steering.step_limit = TURNS * trace->pcs.count + STEP_LIMIT / 10;
	trace_run(loop->probe, loop->sandbox, loop->wave, loop->steering);
	search.usual_writes = loop->sandbox->changed_count;
	if (goes_round(&search, &steering, TAINT_CLOCK))
		found.ends_loop = has_stored(&search) || some_new_test_leaves(&search, &steering);
	else if (!goes_round(&search, &steering, 0)) /* so our taints were not what ended it */
		found = (struct count_finding){ has_left(loop), .is_this_waves_only = true };
	own_state_deinit(&search.state);
	free(search.tried.items);
	return found;
}
