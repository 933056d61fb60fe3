#include "schema/replay/trace.h"

#include <string.h>

enum {
	/* Loop turns with no coherent load and no sleep, after which a wave is just computing. */
	IDLE_TURN_LIMIT = 48,
	/* Sleeps between two polls, as in a back-off. */
	SLEEP_LIMIT = 2048,
	/* Loads of the same words after which a loop that has not settled never will. */
	REPOLL_LIMIT = 64,
	/* Bounds the memory that one run reads: about 250 polls by 64 lanes, or 16,000 by one. */
	NUMBER_LIMIT = 65536,
	/* Turns that stream through plain data beside a test of the same words. */
	UNSTEADY_TURN_LIMIT = 8,
	/* Enough for a loop that takes and gives back some locks on each turn. */
	CHANGING_WRITE_LIMIT = 32,
	/* Plain loads leave the rest of the taint bits to coherent ones. */
	PLAIN_SOURCE_LIMIT = 12,
	FIRST_MARK_BIT = TAINT_FIRST_FREE_BIT + SOURCE_COUNT,
	MARK_COUNT = 32 - FIRST_MARK_BIT,
};

static uint32_t source_bits(taint_t taint)
{
	return (uint32_t)((taint >> TAINT_FIRST_FREE_BIT) & low_bits(SOURCE_COUNT));
}

static void end(struct trace *trace, enum ending ending)
{
	if (!trace->ended)
		trace->ending = ending;
	trace->ended = true;
}

static uint64_t site_at(const struct trace *trace, uint64_t pc)
{
	return hash_mix(
		innermost_call(trace, trace->callers.innermost)->hash + trace->callers.returns, pc);
}

/* Stores a number for each lane, or only the first if they are UNIFORM. Returns their hash. */
static uint64_t keep_numbers(struct trace *trace, const uint64_t numbers[MAX_LANES], uint64_t lanes,
			     bool uniform)
{
	uint64_t hash = 0;

	if (uniform)
		return *vec_push(&trace->numbers, numbers[__builtin_ctzll(lanes)]);
	memcpy(vec_extend(&trace->numbers, MAX_LANES), numbers, MAX_LANES * sizeof(*numbers));
	each_lane(lane, lanes)
		hash = hash * 0x9e3779b97f4a7c15 + numbers[lane];
	return hash;
}

static void keep_values(struct trace *trace, const struct vector *data, uint64_t lanes,
			bool uniform)
{
	if (uniform) {
		vec_push(&trace->numbers, data->values[__builtin_ctzll(lanes)]);
		return;
	}

	uint64_t *kept = vec_extend(&trace->numbers, MAX_LANES);

	each_lane(lane, lanes)
		kept[lane] = data->values[lane];
}

/* The taint that follows one word of the newest poll, or 0 if there are no bits left. */
static taint_t source_taint(struct trace *trace, struct poll *poll, unsigned word)
{
	size_t i = 0;

	while (i < trace->source_count &&
	       (trace->sources[i].site != poll->site || trace->sources[i].word != word))
		i++;
	if (i == trace->source_count) {
		if (i >= (poll->rank == RANK_PLAIN ? PLAIN_SOURCE_LIMIT : SOURCE_COUNT))
			return 0;
		trace->source_count++;
	} else {
		poll->earlier = trace->sources[i].latest_poll + 1;
	}
	trace->sources[i] = (struct source){ poll->site, word, trace->polls.count - 1 };
	return (taint_t)1 << (TAINT_FIRST_FREE_BIT + i);
}

static void pretend(const struct steering *steering, struct access *access)
{
	for (unsigned word = 0; word < (steering->pretend.size + 3) / 4; word++)
		each_lane(lane, access->lanes)
			access->data[steering->pretend.offset / 4 + word].values[lane] =
				(uint32_t)((steering->pretend.value &
					    low_bits(steering->pretend.size * 8)) >>
					   word * 32);
}

/* Whether it would leave a mark in the word. One that writes 0 consumes a flag instead. */
static bool takes_a_lock(const struct access *access)
{
	uint64_t lane = (uint64_t)__builtin_ctzll(access->lanes);
	bool marks = false, rewrites = false;

	if (access->kind != ACCESS_ATOMIC)
		return false;
	for (unsigned word = 0; word < access_words(access); word++) {
		uint32_t value = access->data[word].values[lane];

		marks |= value != 0;
		rewrites |= access->atomic == ATOMIC_COMPARE_SWAP &&
			    value != access->expected[word].values[lane];
	}
	return marks && (rewrites || access->atomic == ATOMIC_SWAP || access->atomic == ATOMIC_OR);
}

static void leave_unread(struct trace *trace, struct access *access)
{
	trace->skipped_data = true;
	for (unsigned word = 0; word < access_words(access); word++)
		fill_lanes(&access->data[word], 0, TAINT_UNKNOWN, access->lanes);
}

static void note_coherent_poll(struct trace *trace, const struct poll *poll)
{
	trace->idle_turns = trace->sleeps = 0;
	if (trace->polls.count < REPOLL_LIMIT)
		return;

	uint64_t count = map_get(&trace->poll_counts, poll->key) + 1;

	map_put(&trace->poll_counts, poll->key, count);
	if (count > REPOLL_LIMIT)
		end(trace, ENDED_MOVING);
	if (trace->numbers.count > NUMBER_LIMIT)
		end(trace, ENDED_AT_LIMIT);
}

static void poll_memory(struct trace *trace, const struct machine *machine, struct access *access)
{
	uint64_t exec = machine->sregs[SREG_EXEC] | (uint64_t)machine->sregs[SREG_EXEC + 1] << 32;
	struct poll *poll = vec_extend(&trace->polls, 1);

	*poll = (struct poll){
		.site = site_at(trace, machine->pc),
		.pc = machine->pc,
		.callers = trace->callers,
		.space = access->space,
		.rank = access->space == SPACE_LDS ? RANK_LDS :
			access->coherent	   ? RANK_COHERENT :
						     RANK_PLAIN,
		.size = access->size,
		.is_atomic = access->kind == ACCESS_ATOMIC,
		.is_lock = takes_a_lock(access),
		.uniform = access_is_uniform(access),
		.scalar = access->scalar,
		.lanes = access->scalar ? exec : access->lanes,
		.numbers = trace->numbers.count,
	};
	poll->key = hash_mix(poll->site + access->lanes,
			     keep_numbers(trace, access->addresses, access->lanes, poll->uniform));
	if (poll->rank == RANK_COHERENT)
		note_coherent_poll(trace, poll);
	if (poll->rank == RANK_PLAIN && !poll->uniform && !trace->steering->read_everything) {
		leave_unread(trace, access);
		return;
	}
	sandbox_access(trace->sandbox, access);
	if (trace->steering->pretend.site == poll->site)
		pretend(trace->steering, access);
	/* Wider plain loads fetch kernel arguments and descriptors. */
	if (poll->rank == RANK_PLAIN && access->size > 16)
		return;
	for (unsigned word = 0; word < access_words(access); word++) {
		keep_values(trace, &access->data[word], access->lanes, poll->uniform);
		add_lanes_taint(&access->data[word], source_taint(trace, poll, word),
				access->lanes);
	}
}

static bool on_access(struct bus *bus, struct machine *machine, struct access *access)
{
	struct trace *trace = CONTAINER_OF(bus, struct trace, bus);
	struct sandbox *sandbox = trace->sandbox;

	if (access->space == SPACE_PRIVATE || access->kind == ACCESS_STORE)
		sandbox_access(sandbox, access);
	else
		poll_memory(trace, machine, access);
	if (sandbox->changed_too_many || sandbox->changing_writes > CHANGING_WRITE_LIMIT)
		end(trace, ENDED_MOVING);
	return true;
}

const struct force *steering_find(const struct steering *steering, uint64_t site)
{
	for (size_t i = 0; i < steering->force_count; i++)
		if (steering->forces[i].site == site)
			return &steering->forces[i];
	return NULL;
}

/* The snapshot does not hold the time, so the caller chooses how each test of it comes out. */
static bool test_clock(struct trace *trace, uint64_t pc)
{
	const struct force *force = steering_find(trace->steering, pc);
	size_t i = 0;

	while (i < trace->clock_test_count && trace->clock_tests[i] != pc)
		i++;
	if (i == trace->clock_test_count && i < CLOCK_TEST_LIMIT)
		trace->clock_tests[trace->clock_test_count++] = pc;
	trace->last_clock_step = trace->sandbox->steps;
	return force && force->outcome;
}

/* Two neighbouring words of one load make one feed. */
static void add_feeds(struct trace *trace, struct test *test, taint_t taint, unsigned side)
{
	struct feed *last = NULL;

	each_lane(bit, source_bits(taint)) {
		const struct source *source = &trace->sources[bit];
		const struct poll *poll = &trace->polls.items[source->latest_poll];

		test->rank = MAX(test->rank, poll->rank);
		test->is_atomic |= poll->is_atomic;
		test->place = hash_mix(test->place, poll->key);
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

/* A load's words share their taint with those that it loaded before. If these have reached no test,
 * a computed operand may hold them all, as with a sum of flags. */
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
		end(trace, ENDED_LOOPING);
	else if (moving->rank != RANK_COHERENT && ++trace->unsteady_turns > UNSTEADY_TURN_LIMIT)
		end(trace, ENDED_MOVING);
}

static struct test *begin_test(struct trace *trace, uint64_t pc, const taint_t taints[2])
{
	struct test *test = vec_extend(&trace->tests, 1);
	uint64_t site = site_at(trace, pc);

	*test = (struct test){ .site = site,
			       .place = site,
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

	test->key =
		hash_mix(hash_mix(test->place, operand_hash), sandbox_shared_state(trace->sandbox));
	/* Any loop may reload plain words, so those mean a wait only if nothing else changes. */
	if (test->rank == RANK_PLAIN)
		test->key = hash_mix(test->key, sandbox_private_state(trace->sandbox));
	test->earlier = map_get(&trace->latest_tests, test->key);
	map_put(&trace->latest_tests, test->key, trace->tests.count);
	if (test->site == trace->steering->stop_at)
		end(trace, ENDED_AT_TEST);
	look_for_loop(trace, test);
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
	return keep_numbers(trace, values, lanes, uniform);
}

static void on_compared(struct bus *bus, const struct machine *machine,
			struct comparison *comparison)
{
	struct trace *trace = CONTAINER_OF(bus, struct trace, bus);
	uint64_t lanes = comparison->lanes;

	if (!lanes || (comparison->taint & TAINT_UNKNOWN))
		return;
	if (comparison->taint & TAINT_CLOCK) {
		comparison->result = test_clock(trace, machine->pc) ? lanes : 0;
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

static void on_branch(struct trace *trace, struct machine *machine, uint64_t pc, uint64_t next)
{
	bool taken = machine->pc != next, wanted = taken;

	trace->branched_on |= machine->branch_taint;
	if (machine->branch_taint & TAINT_CLOCK) {
		wanted = test_clock(trace, pc);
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
		end(trace, ENDED_AT_LIMIT);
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

	const struct instruction *before = sandbox_instruction(trace->sandbox, target - 4);

	if (!before || !instruction_is_call(before))
		return;
	if (trace->callers.returns == CALL_LIMIT) {
		end(trace, ENDED_AT_LIMIT);
		return;
	}
	trace->returned_to[trace->callers.returns++] = target;
	trace->most_returns = MAX(trace->most_returns, trace->callers.returns);
}

static void step(struct trace *trace)
{
	struct machine *machine = &trace->sandbox->machine;
	uint64_t pc = machine->pc;
	const struct instruction *instruction = sandbox_instruction(trace->sandbox, pc);

	if (!instruction) {
		end(trace, ENDED_NO_CODE);
		return;
	}

	uint64_t next = pc + instruction->size;

	vec_push(&trace->pcs, pc);
	switch (machine_step(machine, &trace->bus, instruction)) {
	case STEP_BRANCH:
		on_branch(trace, machine, pc, next);
		/* fall through */
	case STEP_NEXT:
		if (machine->pc <= pc && ++trace->idle_turns > IDLE_TURN_LIMIT)
			end(trace, ENDED_IDLE);
		break;
	case STEP_CALL:
		on_call(trace, next);
		break;
	case STEP_JUMP:
		on_jump(trace, machine->pc);
		break;
	case STEP_SLEEP:
		/* A pause that only the clock ends would never finish. */
		if (!trace->clock_test_count && ++trace->sleeps < SLEEP_LIMIT)
			trace->idle_turns = 0;
		break;
	case STEP_UNSUPPORTED:
		end(trace, ENDED_UNSUPPORTED);
		break;
	case STEP_UNKNOWN_INPUT:
		end(trace, ENDED_UNKNOWN_INPUT);
		break;
	default:
		end(trace, ENDED_MOVING);
	}
	if (++trace->sandbox->steps >= trace->steering->step_limit)
		end(trace, ENDED_AT_LIMIT);
}

static void on_fill_vector(struct bus *bus, unsigned number, struct vector *vector)
{
	sandbox_fill_vector(CONTAINER_OF(bus, struct trace, bus)->sandbox, number, vector);
}

static uint64_t on_clock(__attribute__((unused)) struct bus *bus)
{
	return 0;
}

void trace_run(struct trace *trace, struct sandbox *sandbox, const struct wave *wave,
	       const struct steering *steering)
{
	trace->bus = (struct bus){ .access = on_access,
				   .fill_vector = on_fill_vector,
				   .clock = on_clock,
				   .compared = on_compared };
	trace->sandbox = sandbox;
	trace->steering = steering;
	trace->polls.count = trace->tests.count = trace->feeds.count = 0;
	trace->numbers.count = trace->pcs.count = trace->calls.count = 0;
	trace->clock_test_count = trace->last_clock_step = trace->source_count = 0;
	trace->idle_turns = trace->unsteady_turns = trace->branched_on = 0;
	trace->callers = (struct callers){ 0 };
	trace->skipped_data = trace->ended = false;
	trace->sleeps = trace->most_returns = 0;
	map_clear(&trace->latest_tests);
	map_clear(&trace->poll_counts);
	sandbox_start(sandbox, wave);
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
	map_deinit(&trace->latest_tests);
	map_deinit(&trace->poll_counts);
}
