#include "schema/replay/exits.h"

#include "schema/base/bits.h"

enum {
	/* Every combination of this many outcomes is tried. */
	COMBINED_LIMIT = 8,
	/* How far a chain of && is followed past the tests that the loop makes now. */
	CHAIN_LIMIT = 4,
};

struct candidates {
	size_t count;
	struct force items[EXIT_LIMIT];
	enum poll_rank ranks[EXIT_LIMIT];
};

uint64_t loop_shape(const struct loop *loop)
{
	const struct trace *trace = loop->trace;
	size_t from = trace->tests.items[trace->turn_ends[1]].step;
	uint64_t shape =
		hash_bytes(trace->branched_on >> (TAINT_FIRST_FREE_BIT + SOURCE_COUNT),
			   trace->pcs.items + from, (trace->pcs.count - from) * sizeof(uint64_t));

	each_turn_test(test, trace)
		shape = hash_mix(shape + test->site, (test->result == 0) +
							     2U * (test->result == test->lanes) +
							     4U * trace_test_repeats(trace, test));
	return shape;
}

struct steering loop_steering(const struct loop *loop)
{
	struct steering steering = *loop->steering;

	steering.step_limit = 4 * loop->trace->pcs.count + 512;
	return steering;
}

bool loop_persists(const struct loop *loop, const struct steering *steering)
{
	trace_run(loop->probe, loop->sandbox, loop->wave, steering);
	if (loop->probe->ending != ENDED_LOOPING)
		return false;

	bool any_new = false;

	each_turn_test(now, loop->probe) {
		bool is_new = true;

		each_turn_test(before, loop->trace) {
			if (now->key == before->key)
				return true;
			is_new &= now->words_key != before->words_key;
		}
		if (!is_new && steering->pretend.site)
			return true;
		any_new |= is_new;
	}
	return !any_new;
}

static void add_candidate(struct candidates *candidates, const struct test *test, bool outcome)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->items[i].site == test->site &&
		    candidates->items[i].outcome == outcome)
			return;
	if (candidates->count < EXIT_LIMIT) {
		candidates->ranks[candidates->count] = test->rank;
		candidates->items[candidates->count++] = (struct force){ test->site, outcome };
	}
}

/* Lists, for each repeated test, the outcomes that some lane does not have now. If the loop has a
 * coherent or LDS poll, its plain loads are taken to fetch parameters, and are left out. */
static void list_candidates(const struct trace *trace, struct candidates *candidates)
{
	bool any_polled = false;

	each_turn_test(test, trace)
		any_polled |= test->rank != RANK_PLAIN && trace_test_repeats(trace, test);
	each_turn_test(test, trace) {
		if (!trace_test_repeats(trace, test) || (any_polled && test->rank == RANK_PLAIN))
			continue;
		if (test->result != test->lanes)
			add_candidate(candidates, test, true);
		if (test->result)
			add_candidate(candidates, test, false);
	}
}

/* In `a && b` the loop tests b only once a holds, so that is forced in turn. */
static bool force_next_in_chain(const struct loop *loop, struct steering *steering)
{
	each_turn_test(test, loop->probe) {
		if (!trace_turn_has(loop->trace, test->site) &&
		    !steering_find(steering, test->site)) {
			steering_force(steering, test->site, test->result != test->lanes);
			return true;
		}
	}
	return false;
}

static bool ends_loop(const struct loop *loop, const struct candidates *candidates, uint32_t chosen)
{
	struct steering steering = loop_steering(loop);
	bool plain = true;

	each_lane(i, chosen) {
		if (steering_find(&steering, candidates->items[i].site))
			return false;
		steering_force(&steering, candidates->items[i].site, candidates->items[i].outcome);
		plain &= candidates->ranks[i] == RANK_PLAIN;
	}
	for (unsigned links = 0; loop_persists(loop, &steering); links++)
		if (links == CHAIN_LIMIT || !force_next_in_chain(loop, &steering))
			return false;
	/* An inconclusive probe is not enough to call a plain load a wait. */
	return !plain || !trace_is_inconclusive(loop->probe);
}

static bool share_a_word(const struct trace *trace, const struct test *one,
			 const struct test *other)
{
	for (size_t i = 0; i < one->feed_count; i++) {
		for (size_t j = 0; j < other->feed_count; j++) {
			const struct feed *a = &trace->feeds.items[one->first_feed + i];
			const struct feed *b = &trace->feeds.items[other->first_feed + j];

			if (a->poll == b->poll && a->offset < b->offset + b->size &&
			    b->offset < a->offset + a->size)
				return true;
		}
	}
	return false;
}

static bool is_retested(const struct trace *trace, uint64_t site)
{
	vec_each(test, &trace->tests) {
		if (test->site != site)
			continue;
		vec_each(other, &trace->tests)
			if (other->site != site && share_a_word(trace, test, other))
				return true;
		break;
	}
	return false;
}

/* Records CHOSEN if forcing them together ends the loop. */
static bool try_exit(const struct loop *loop, const struct candidates *candidates, uint32_t chosen,
		     uint32_t *found, struct exits *exits)
{
	if (!ends_loop(loop, candidates, chosen))
		return false;
	each_lane(i, chosen & ~*found) {
		struct force force = candidates->items[i];

		exits->items[exits->count++] =
			(struct exit){ force, is_retested(loop->probe, force.site) };
	}
	*found |= chosen;
	return true;
}

/* Tries the combinations of REST from the smallest up, skipping supersets of one that ends the
 * loop. */
static void try_combinations(const struct loop *loop, const struct candidates *candidates,
			     uint32_t rest, uint32_t *found, struct exits *exits)
{
	uint32_t winners[1 << COMBINED_LIMIT];
	size_t winner_count = 0;

	for (int size = 2; size <= __builtin_popcount(rest); size++) {
		for (uint32_t chosen = rest; chosen; chosen = (chosen - 1) & rest) {
			bool needed = __builtin_popcount(chosen) == size;

			for (size_t i = 0; i < winner_count; i++)
				needed &= (chosen & winners[i]) != winners[i];
			if (needed && try_exit(loop, candidates, chosen, found, exits))
				winners[winner_count++] = chosen;
		}
	}
}

/* A test of the clock may be a deadline, or only a pause between polls. */
static bool ends_on_the_clock(const struct loop *loop)
{
	for (size_t i = 0; i < loop->trace->clock_test_count; i++) {
		struct steering steering = loop_steering(loop);
		uint64_t pc = loop->trace->clock_tests[i];

		for (size_t j = 0; j < steering.force_count; j++)
			steering.forces[j].outcome ^= steering.forces[j].site == pc;
		if (!steering_find(&steering, pc))
			steering_force(&steering, pc, true);
		if (!loop_persists(loop, &steering) && loop->probe->ending != ENDED_IDLE)
			return true;
	}
	return false;
}

void loop_find_exits(const struct loop *loop, struct exits *exits)
{
	struct candidates candidates = { 0 };
	uint32_t found = 0;

	exits->count = 0;
	list_candidates(loop->trace, &candidates);
	for (size_t i = 0; i < candidates.count; i++)
		try_exit(loop, &candidates, UINT32_C(1) << i, &found, exits);

	uint32_t rest = (uint32_t)low_bits((unsigned)candidates.count) & ~found;

	if (__builtin_popcount(rest) > COMBINED_LIMIT)
		try_exit(loop, &candidates, rest, &found, exits);
	else
		try_combinations(loop, &candidates, rest, &found, exits);
	exits->has_deadline = loop->trace->last_clock_step > trace_loop_start(loop->trace) &&
			      ends_on_the_clock(loop);
}
