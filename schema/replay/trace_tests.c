/* Notes how a wave tests the words that it has loaded, and sees when those tests repeat. */
#include "schema/replay/tracing.h"

enum {
	/* A loop that walks through plain data for this many turns is working, whatever it polls.
	 */
	UNSTEADY_TURN_LIMIT = 8,
	FIRST_MARK_BIT = TAINT_FIRST_FREE_BIT + SOURCE_COUNT,
	MARK_COUNT = 32 - FIRST_MARK_BIT,
};

const struct force *steering_find(const struct steering *steering, uint64_t site)
{
	for (size_t i = 0; i < steering->force_count; i++)
		if (steering->forces[i].site == site)
			return &steering->forces[i];
	return NULL;
}

/* The snapshot does not hold the time, so the caller chooses how each test of it comes out. */
static uint64_t test_clock(struct trace *trace, uint64_t pc, uint64_t lanes, uint64_t result)
{
	const struct force *force = steering_find(trace->steering, pc);
	size_t i = 0;

	while (i < trace->clock_test_count && trace->clock_tests[i] != pc)
		i++;
	if (i == trace->clock_test_count && i < NOTED_CLOCK_TEST_LIMIT)
		trace->clock_tests[trace->clock_test_count++] = pc;
	trace->last_clock_step = trace->sandbox->steps;
	if (force)
		return force->outcome ? lanes : 0;
	return trace->steering->counted_test ? result : 0;
}

/* Two neighbouring words of one load make one feed. */
static void add_feeds(struct trace *trace, struct test *test, taint_t taint, unsigned side)
{
	struct feed *last = NULL;

	each_lane(bit, source_bits(taint)) {
		const struct source *source = &trace->sources[bit];
		const struct poll *poll = &trace->polls.items[source->latest_poll];

		test->rank = MAX(test->rank, poll->rank);
		test->changes_memory |= poll->changes_memory;
		test->words_key = hash_mix(test->words_key, poll->key);
		if (last && last->poll == source->latest_poll && last->size == 4 &&
		    last->offset + 4 == source->word * 4) {
			last->size = 8;
			continue;
		}
		last = vec_push(&trace->feeds, (struct feed){ source->latest_poll, source->word * 4,
							      MIN(poll->size, 4), side });
		test->feed_count++;
	}
}

/* A load that runs several times in a turn gives every word the same taint. If its earlier words
 * reached no test, a computed operand may depend on them all, as a sum of flags does. */
static void add_earlier_feeds(struct trace *trace, struct test *test)
{
	for (size_t i = test->first_feed; i < trace->feeds.count; i++) {
		struct feed feed = trace->feeds.items[i];
		const struct poll *poll = &trace->polls.items[feed.poll];

		if (!poll->earlier || poll->rank == RANK_PLAIN || !test->computed[feed.side])
			continue;
		feed.poll = poll->earlier - 1;
		if (trace->polls.items[feed.poll].is_tested ||
		    trace->polls.items[feed.poll].key == poll->key)
			continue;
		vec_push(&trace->feeds, feed);
		test->feed_count++;
	}
	for (size_t i = test->first_feed; i < trace->feeds.count; i++)
		trace->polls.items[trace->feeds.items[i].poll].is_tested = true;
}

static uint64_t keys_at_site(const struct trace *trace, size_t from, size_t to, uint64_t site)
{
	uint64_t sum = 0;

	for (size_t i = from; i < to; i++)
		if (trace->polls.items[i].site == site)
			sum += trace->polls.items[i].key;
	return sum;
}

/* A load that both turns made, at different addresses. NULL if there is none. */
static const struct poll *moving_load(const struct trace *trace)
{
	size_t first = trace->tests.items[trace->turn_ends[0]].polls_before;
	size_t second = trace->tests.items[trace->turn_ends[1]].polls_before,
	       last = trace->polls.count;
	bool same = second - first == last - second;

	for (size_t i = 0; same && i < last - second; i++)
		same = trace->polls.items[first + i].key == trace->polls.items[second + i].key;
	for (size_t i = second; !same && i < last; i++) {
		const struct poll *poll = &trace->polls.items[i];
		uint64_t before = keys_at_site(trace, first, second, poll->site);

		if (before && before != keys_at_site(trace, second, last, poll->site))
			return poll;
	}
	return NULL;
}

static void look_for_loop(struct trace *trace, const struct test *test)
{
	const struct test *second = test->earlier ? &trace->tests.items[test->earlier - 1] : NULL;

	if (!second || !second->earlier || trace->ended)
		return;
	/* The first turn lacks the tests of words that were loaded before the wave was saved. */
	if (!trace->tests.items[second->earlier - 1].earlier &&
	    test->earlier - second->earlier < trace->tests.count - test->earlier)
		return;
	trace->turn_ends[0] = second->earlier - 1;
	trace->turn_ends[1] = test->earlier - 1;
	trace->turn_ends[2] = trace->tests.count - 1;
	if (!trace_test_repeats(trace, test))
		return;

	const struct poll *moving = moving_load(trace);

	if (!moving)
		trace_end(trace, ENDED_LOOPING);
	else if (moving->rank != RANK_COHERENT && ++trace->unsteady_turns > UNSTEADY_TURN_LIMIT)
		trace_end(trace, ENDED_MOVING);
}

/* Whether this is the third test of one plain word, each after a new vector load of it, with no
 * test of a coherent or LDS poll in between. */
static bool repeats_plain_poll(struct trace *trace, const struct test *test)
{
	uint64_t test_key = hash_mix(test->operands_key, trace->tests_of_polls);

	if (test->rank != RANK_PLAIN) {
		trace->tests_of_polls++;
		return false;
	}
	for (size_t i = 0; i < test->feed_count; i++) {
		size_t poll = trace->feeds.items[test->first_feed + i].poll;
		uint64_t load = hash_mix(test_key, poll);
		uint64_t count = map_get(&trace->poll_counts, test_key) + 1;

		if (trace->polls.items[poll].scalar)
			continue;
		if (map_get(&trace->poll_counts, load))
			return false;
		map_put(&trace->poll_counts, load, 1);
		map_put(&trace->poll_counts, test_key, count);
		return count == 3;
	}
	return false;
}

static struct test *begin_test(struct trace *trace, uint64_t pc, const taint_t taints[2])
{
	struct test *test = vec_extend(&trace->tests, 1);
	uint64_t site = site_at(trace, pc);

	*test = (struct test){ .site = site,
			       .words_key = site,
			       .step = trace->sandbox->steps,
			       .polls_before = trace->polls.count,
			       .first_feed = trace->feeds.count,
			       .numbers = trace->numbers.count,
			       .mark = (taint_t)1 << (FIRST_MARK_BIT + pc / 4 % MARK_COUNT) };
	for (unsigned side = 0; side < 2; side++) {
		add_feeds(trace, test, taints[side], side);
		test->computed[side] = taints[side] & TAINT_COMPUTED;
	}
	add_earlier_feeds(trace, test);
	return test;
}

/* Returns the result that the wave is to see. */
static uint64_t finish_test(struct trace *trace, struct test *test, uint64_t operand_hash)
{
	const struct force *force = steering_find(trace->steering, test->site);

	test->operands_key = hash_mix(test->words_key, operand_hash);
	test->key = hash_mix(test->operands_key, sandbox_shared_state(trace->sandbox));
	/* Any loop may reload plain words, so those mean a wait only if nothing else changes. */
	if (test->rank == RANK_PLAIN)
		test->key = hash_mix(test->key, sandbox_private_state(trace->sandbox));
	test->earlier = map_get(&trace->latest_tests, test->key);
	map_put(&trace->latest_tests, test->key, trace->tests.count);
	if (test->site == trace->steering->stop_at ||
	    test->operands_key == trace->steering->counted_test)
		trace_end(trace, ENDED_AT_TEST);
	else if (!trace->steering->counted_test)
		look_for_loop(trace, test);
	if (trace->steering->stops_at_plain_poll && repeats_plain_poll(trace, test))
		trace_end(trace, ENDED_AT_PLAIN_POLL);
	return !force ? test->result : force->outcome ? test->lanes : 0;
}

static taint_t operand_taint(const struct comparison *comparison, unsigned side)
{
	struct wide operand = comparison->operands[side];

	return lanes_taint(operand.words[0], comparison->lanes) |
	       (comparison->size == 8 ? lanes_taint(operand.words[1], comparison->lanes) : 0);
}

static bool operand_varies(const struct comparison *comparison, unsigned side)
{
	struct wide operand = comparison->operands[side];

	return varying_bits(operand.words[0], comparison->lanes) & low_bits(comparison->size * 8) ||
	       (comparison->size == 8 && varying_bits(operand.words[1], comparison->lanes));
}

static uint64_t keep_operand(struct trace *trace, const struct comparison *comparison,
			     unsigned side, bool uniform)
{
	uint64_t values[MAX_LANES], lanes = comparison->lanes;

	each_lane(lane, uniform ? lanes & -lanes : lanes)
		values[lane] = wide_value(comparison->operands[side], lane) &
			       low_bits(comparison->size * 8);
	return trace_keep_numbers(trace, values, lanes, uniform);
}

void trace_on_compared(struct bus *bus, const struct machine *machine,
		       struct comparison *comparison)
{
	struct trace *trace = CONTAINER_OF(bus, struct trace, bus);
	uint64_t lanes = comparison->lanes;

	if (!lanes)
		return;
	if (comparison->taint & TAINT_UNKNOWN) {
		delay_compare(&trace->delay, machine->pc, comparison);
		return;
	}
	if (comparison->taint & TAINT_CLOCK) {
		comparison->result = test_clock(trace, machine->pc, lanes, comparison->result);
		comparison->taint = 0;
		return;
	}
	if (!source_bits(comparison->taint))
		return;

	bool uniform = !operand_varies(comparison, 0) && !operand_varies(comparison, 1);
	taint_t taints[2] = { operand_taint(comparison, 0), operand_taint(comparison, 1) };
	struct test *test = begin_test(trace, machine->pc, taints);
	uint64_t left_hash = keep_operand(trace, comparison, 0, uniform);
	uint64_t right_hash = keep_operand(trace, comparison, 1, uniform);

	test->lanes = lanes;
	test->result = comparison->result & lanes;
	test->size = comparison->size;
	test->relation = comparison->relation;
	test->is_integer = !comparison->is_float;
	test->is_signed = comparison->is_signed;
	test->scalar = comparison->scalar;
	test->uniform = uniform;
	comparison->taint = test->mark;
	comparison->result =
		finish_test(trace, test, hash_mix(hash_mix(lanes, left_hash), right_hash));
}

/* `count & mask` can set a flag with no comparison, so a select on that flag counts as a test too.
 * Forcing only a later test of the selected value could take a path that the code never takes. */
void trace_on_select(struct bus *bus, struct machine *machine, unsigned flag)
{
	struct trace *trace = CONTAINER_OF(bus, struct trace, bus);

	if (!trace->steering->counted_test ||
	    (machine->sreg_taints[flag] & (TAINT_CLOCK | TAINT_UNKNOWN)) != TAINT_CLOCK)
		return;
	machine->sregs[flag] = (uint32_t)test_clock(trace, machine->pc, 1, machine->sregs[flag]);
	machine->sreg_taints[flag] = 0;
}

void trace_on_branch(struct trace *trace, struct machine *machine, uint64_t pc)
{
	bool taken = machine->pc != machine->fall_through, wanted = taken;

	trace->branched_on |= machine->branch_taint;
	if (machine->branch_taint & TAINT_CLOCK) {
		wanted = test_clock(trace, pc, 1, taken);
	} else if (source_bits(machine->branch_taint)) {
		struct test *test = begin_test(trace, pc, (taint_t[2]){ machine->branch_taint });

		test->lanes = 1;
		test->result = taken;
		test->scalar = true;
		wanted = finish_test(trace, test, taken);
	}
	if (wanted != taken)
		machine->pc = machine->other_way;
}
