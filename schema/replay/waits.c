#include "schema/replay/waits.h"

#include "schema/base/bits.h"

enum { THRESHOLD_LIMIT = 8 };

/* How a polled word is compared. */
struct condition {
	enum wait_op op;
	bool is_signed;
	bool sign_extended; /* on its way from memory to a wider operand */
};

static enum wait_op op_of(unsigned relation, bool outcome, unsigned side)
{
	static const enum wait_op ops[8] = {
		[ORDER_LESS] = WAIT_LT,
		[ORDER_EQUAL] = WAIT_EQ,
		[ORDER_GREATER] = WAIT_GT,
		[ORDER_LESS | ORDER_EQUAL] = WAIT_LE,
		[ORDER_LESS | ORDER_GREATER] = WAIT_NE,
		[ORDER_EQUAL | ORDER_GREATER] = WAIT_GE,
	};
	unsigned wanted = (outcome ? relation : ~relation) & 7;

	if (side)
		wanted = (wanted & ORDER_EQUAL) | (wanted & ORDER_LESS) << 2 |
			 (wanted & ORDER_GREATER) >> 2;
	return ops[wanted];
}

bool wait_ends_at(const struct wait *wait, uint64_t value)
{
	int order = wait->is_signed ? COMPARE((int64_t)value, (int64_t)wait->awaited) :
				      COMPARE(value, wait->awaited);

	switch (wait->op) {
	case WAIT_EQ:
		return order == 0;
	case WAIT_NE:
		return order != 0;
	case WAIT_LT:
		return order < 0;
	case WAIT_LE:
		return order <= 0;
	case WAIT_GT:
		return order > 0;
	case WAIT_GE:
		return order >= 0;
	default:
		return false;
	}
}

static uint64_t extend(uint64_t value, unsigned size, bool is_signed)
{
	return is_signed ? (uint64_t)sign_extend(value, size * 8) : value & low_bits(size * 8);
}

static struct steering pretending(const struct loop *loop, const struct feed *feed, uint64_t value)
{
	struct steering steering = loop_steering(loop);

	steering.pretend.site = loop->trace->polls.items[feed->poll].site;
	steering.pretend.offset = feed->offset;
	steering.pretend.size = feed->size;
	steering.pretend.value = value;
	return steering;
}

/* The same word on the test's other side, or NULL. Variables that share a word of scratch share its
 * taint, so one of the two may be false. */
static const struct feed *twin_of(const struct trace *trace, const struct test *test,
				  const struct feed *feed)
{
	for (size_t i = 0; i < test->feed_count; i++) {
		const struct feed *other = &trace->feeds.items[test->first_feed + i];

		if (other != feed && other->poll == feed->poll && other->offset == feed->offset)
			return other;
	}
	return NULL;
}

/* Feeds the test values that any mask, shift, sum, swap or clamp would alter. */
static bool reaches_test_unchanged(const struct loop *loop, const struct test *test,
				   const struct feed *feed, bool *sign_extended)
{
	uint64_t top_bit = UINT64_C(1) << (feed->size * 8 - 1);
	const uint64_t samples[] = { UINT64_MAX, 0x1f2e3d4c5b6a7958, top_bit, top_bit - 1, 0 };
	uint64_t first_rival = 0;

	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		struct steering steering = pretending(loop, feed, samples[i]);

		steering.stop_at = test->site;
		trace_run(loop->probe, loop->sandbox, loop->wave, &steering);
		if (loop->probe->ending != ENDED_AT_TEST)
			return false;

		const struct test *seen = &loop->probe->tests.items[loop->probe->tests.count - 1];
		uint64_t lane = (uint64_t)__builtin_ctzll(seen->lanes);
		uint64_t operand = trace_operand(loop->probe, seen, feed->side, lane);
		uint64_t rival = trace_operand(loop->probe, seen, !feed->side, lane);

		if (i == 0) {
			*sign_extended = operand != low_bits(feed->size * 8);
			first_rival = rival;
		}
		if (rival != first_rival)
			return false;
		if (operand !=
		    (extend(samples[i], feed->size, *sign_extended) & low_bits(test->size * 8)))
			return false;
	}
	return true;
}

static bool is_sole_feed(const struct trace *trace, const struct test *test,
			 const struct feed *feed)
{
	for (size_t i = 0; i < test->feed_count; i++) {
		const struct feed *other = &trace->feeds.items[test->first_feed + i];

		if (other != feed && other->side == feed->side && trace_feed_is_fresh(trace, other))
			return false;
	}
	return true;
}

static struct condition find_condition(const struct loop *loop, const struct test *test,
				       const struct feed *feed, bool outcome)
{
	static const struct condition inexact = { WAIT_INEXACT, false, false };
	struct condition condition = { .op = op_of(test->relation, outcome, feed->side) };
	bool ordered = condition.op != WAIT_EQ && condition.op != WAIT_NE;

	if (!test->is_integer || feed->size > test->size || !is_sole_feed(loop->trace, test, feed))
		return inexact;
	if (feed->size == test->size)
		condition.is_signed = ordered && test->is_signed;
	if (feed->size == test->size && !test->computed[feed->side] &&
	    !twin_of(loop->trace, test, feed))
		return condition;
	if (!reaches_test_unchanged(loop, test, feed, &condition.sign_extended) ||
	    (ordered && condition.sign_extended && !test->is_signed))
		return inexact;
	condition.is_signed |= condition.sign_extended;
	return condition;
}

/* The wait of one lane of a poll, which TEST_LANE compared. */
static struct wait make_wait(const struct loop *loop, const struct test *test,
			     const struct feed *feed, const struct condition *condition,
			     uint64_t lane, uint64_t test_lane)
{
	const struct trace *trace = loop->trace;
	const struct poll *poll = &trace->polls.items[feed->poll];
	struct wait wait = {
		.address = trace_address(trace, poll, lane) + feed->offset,
		.value = trace_value(trace, feed, lane),
		.size = (uint8_t)feed->size,
		.in_lds = poll->space == SPACE_LDS,
	};
	uint64_t as_compared =
		extend(wait.value, feed->size, condition->sign_extended) & low_bits(test->size * 8);
	/* Otherwise the value came from another lane. */
	bool exact = condition->op != WAIT_INEXACT &&
		     as_compared == trace_operand(trace, test, feed->side, test_lane);

	/* The wave's own exchange may have replaced what the snapshot holds. */
	if (poll->is_atomic)
		sandbox_read_saved(loop->sandbox, poll->space, wait.address, &wait.value,
				   wait.size);
	/* A word that holds 0 has yet to be signalled: nobody has taken it. */
	wait.is_lock = poll->is_lock && wait.value;
	if (!exact)
		return wait;

	uint64_t awaited =
		extend(trace_operand(trace, test, !feed->side, test_lane), test->size,
		       condition->is_signed || (test->is_signed && feed->size < test->size));

	if (!condition->is_signed && feed->size < test->size && (int64_t)awaited < 0)
		return wait;
	wait.op = condition->op;
	wait.is_signed = condition->is_signed;
	wait.value = extend(wait.value, feed->size, wait.is_signed);
	wait.awaited = awaited;
	return wait;
}

/* The numbers that the word is compared with on the way out of the loop. */
static size_t list_thresholds(const struct loop *loop, const struct feed *feed, struct force force,
			      uint64_t thresholds[THRESHOLD_LIMIT])
{
	const struct trace *probe = loop->probe;
	struct steering steering = loop_steering(loop);
	uint64_t site = loop->trace->polls.items[feed->poll].site;
	size_t count = 0;

	steering_force(&steering, force.site, force.outcome);
	loop_persists(loop, &steering);
	vec_each(test, &probe->tests) {
		for (size_t i = 0; i < test->feed_count && test->size && count < THRESHOLD_LIMIT;
		     i++) {
			const struct feed *other = &probe->feeds.items[test->first_feed + i];

			if (probe->polls.items[other->poll].site == site)
				thresholds[count++] =
					trace_operand(probe, test, !other->side,
						      (uint64_t)__builtin_ctzll(test->lanes));
		}
	}
	return count;
}

/* With several tests of one word, the condition must predict the loop around each threshold. */
static bool predicts_loop(const struct loop *loop, const struct feed *feed, struct force force,
			  const struct wait *wait)
{
	uint64_t thresholds[THRESHOLD_LIMIT];

	for (size_t i = list_thresholds(loop, feed, force, thresholds); i--;) {
		for (uint64_t step = 0; step < 3; step++) {
			uint64_t value =
				extend(thresholds[i] + step - 1, feed->size, wait->is_signed);
			struct steering steering = pretending(loop, feed, value);

			if (loop_persists(loop, &steering) == wait_ends_at(wait, value))
				return false;
		}
	}
	return true;
}

static bool same_wait(const struct wait *a, const struct wait *b)
{
	return a->address == b->address && a->in_lds == b->in_lds && a->size == b->size &&
	       a->op == b->op && a->awaited == b->awaited && a->is_signed == b->is_signed;
}

static void add_wait(struct wait_list *list, struct wait wait, uint64_t lanes)
{
	struct wait *last = list->waits.count ? &list->waits.items[list->waits.count - 1] : NULL;

	if (!last || !same_wait(last, &wait))
		last = vec_push(&list->waits, wait);
	last->lanes |= lanes;
}

static bool comes_before(const struct replay_site *a, const struct replay_site *b)
{
	if (a->pc != b->pc)
		return a->pc < b->pc;
	for (unsigned i = 0; i < MIN(a->call_count, b->call_count); i++)
		if (a->calls[i] != b->calls[i])
			return a->calls[i] < b->calls[i];
	return false;
}

static void add_feed(struct wait_list *list, const struct loop *loop, const struct test *test,
		     const struct feed *feed, const struct exit *exit, uint64_t test_lanes)
{
	const struct poll *poll = &loop->trace->polls.items[feed->poll];
	struct condition condition = find_condition(loop, test, feed, exit->force.outcome);
	bool lane_for_lane = !test->scalar && !poll->scalar && !(test->lanes & ~poll->lanes);
	uint64_t first_tested = (uint64_t)__builtin_ctzll(test_lanes);
	struct replay_site site;

	trace_site(loop->trace, poll, &site);
	if (!list->waits.count || comes_before(&site, &list->site))
		list->site = site;
	if (!poll->uniform && !lane_for_lane)
		condition = (struct condition){ .op = WAIT_INEXACT };
	if (condition.op != WAIT_INEXACT && exit->retested) {
		struct wait wait =
			make_wait(loop, test, feed, &condition, first_tested, first_tested);

		if (!predicts_loop(loop, feed, exit->force, &wait))
			condition = (struct condition){ .op = WAIT_INEXACT };
	}
	if (poll->uniform && (test->uniform || test->scalar)) {
		add_wait(list, make_wait(loop, test, feed, &condition, 0, first_tested),
			 lane_for_lane ? test_lanes : poll->lanes);
		return;
	}
	each_lane(lane, poll->uniform || lane_for_lane ? test_lanes : poll->lanes)
		add_wait(list, make_wait(loop, test, feed, &condition, lane, lane),
			 UINT64_C(1) << lane);
}

static bool is_false_twin(const struct loop *loop, const struct test *test, const struct feed *feed)
{
	const struct feed *twin = twin_of(loop->trace, test, feed);
	bool sign_extended;

	return twin && reaches_test_unchanged(loop, test, twin, &sign_extended);
}

void waits_add(struct wait_list *list, const struct loop *loop, const struct exit *exit,
	       bool satisfied)
{
	const struct trace *trace = loop->trace;

	each_turn_test(test, trace) {
		uint64_t lanes = exit->force.outcome == satisfied ? test->result :
								    test->lanes & ~test->result;

		if (test->site != exit->force.site || !lanes || !trace_test_repeats(trace, test))
			continue;
		for (size_t i = 0; i < test->feed_count; i++) {
			const struct feed *feed = &trace->feeds.items[test->first_feed + i];

			if (trace_feed_is_fresh(trace, feed) &&
			    trace->polls.items[feed->poll].rank == test->rank &&
			    !is_false_twin(loop, test, feed))
				add_feed(list, loop, test, feed, exit, lanes);
		}
	}
}

static int compare_words(const struct wait *a, const struct wait *b)
{
	return COMPARE(a->in_lds, b->in_lds)	       ?:
		       COMPARE(a->address, b->address) ?:
							 COMPARE(a->size, b->size);
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return compare_words(a, b) ?: COMPARE(a->op, b->op) ?: COMPARE(a->awaited, b->awaited);
}

void waits_finish(struct wait_list *list)
{
	struct wait *waits = list->waits.items;
	size_t kept = 0, sorted = 1;

	while (sorted < list->waits.count && compare_words(&waits[sorted - 1], &waits[sorted]) < 0)
		sorted++;
	if (sorted >= list->waits.count)
		return;
	vec_sort(&list->waits, compare_waits);
	for (size_t i = 1; i < list->waits.count; i++) {
		struct wait *last = &waits[kept];
		bool same = same_wait(last, &waits[i]);

		/* Lanes may await different values of one word, as with tickets. */
		if (!same && (compare_words(last, &waits[i]) || !(last->lanes & waits[i].lanes))) {
			waits[++kept] = waits[i];
			continue;
		}
		last->lanes |= waits[i].lanes;
		if (!same) {
			last->value = extend(last->value, last->size, false);
			last->op = WAIT_INEXACT;
			last->awaited = last->is_signed = false;
		}
	}
	list->waits.count = kept + 1;
}
