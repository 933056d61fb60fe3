#include "schema/replay/conditions.h"

/* The first five samples are enough for a test of a whole word. The other six find a shift: across
 * them, bit n of the word takes the binary digits of n. */
enum { SAMPLE_ZERO, SAMPLE_ONES, WHOLE_WORD_SAMPLES = 5 };

enum combination { COMBINE_ADD, COMBINE_SUBTRACT, COMBINE_XOR };

/* The model in conditions.h. */
struct transform {
	enum combination combination;
	uint64_t constant, mask;
	unsigned from, to;
	bool sign_extends; /* a whole word, on its way to a wider operand */
};

static uint64_t sample_value(size_t index, const struct feed *feed)
{
	uint64_t top_bit = UINT64_C(1) << (feed->size * 8 - 1);
	const uint64_t values[SAMPLE_COUNT] = {
		0,
		UINT64_MAX,
		0x1f2e3d4c5b6a7958,
		top_bit,
		top_bit - 1,
		0xaaaaaaaaaaaaaaaa,
		0xcccccccccccccccc,
		0xf0f0f0f0f0f0f0f0,
		0xff00ff00ff00ff00,
		0xffff0000ffff0000,
		0xffffffff00000000,
	};

	return extend(values[index], feed->size, false);
}

struct steering pretending(const struct loop *loop, const struct feed *feed, uint64_t value)
{
	struct steering steering = loop_steering(loop);

	steering.pretend.site = loop->trace->polls.items[feed->poll].site;
	steering.pretend.offset = feed->offset;
	steering.pretend.size = feed->size;
	steering.pretend.value = value;
	return steering;
}

/* TEST as it is made when the load returns VALUE, or NULL. It lasts until the next probe. */
static const struct test *probe_test(const struct loop *loop, const struct test *test,
				     const struct feed *feed, uint64_t value)
{
	struct steering steering = pretending(loop, feed, value);

	steering.stop_at = test->site;
	trace_run(loop->probe, loop->sandbox, loop->wave, &steering);
	if (loop->probe->ending != ENDED_AT_TEST)
		return NULL;
	return &loop->probe->tests.items[loop->probe->tests.count - 1];
}

/* False if a sample does not reach the test, or changes its other operand. */
static bool sample_operands(const struct loop *loop, const struct test *test,
			    const struct feed *feed, size_t count, struct samples *samples)
{
	uint64_t first_other = 0;

	for (size_t start = samples->count; samples->count < count; samples->count++) {
		const struct test *seen =
			probe_test(loop, test, feed, sample_value(samples->count, feed));

		if (!seen || (samples->count && seen->lanes != samples->lanes))
			return false;

		uint64_t other_operand = trace_operand(loop->probe, seen, !feed->side,
						       (uint64_t)__builtin_ctzll(seen->lanes));

		if (samples->count > start && other_operand != first_other)
			return false;
		first_other = other_operand;
		samples->lanes = seen->lanes;
		each_lane(lane, seen->lanes)
			samples->operands[samples->count][lane] =
				trace_operand(loop->probe, seen, feed->side, lane);
	}
	return true;
}

/* Inverts the constant, to get the shifted field from OPERAND. */
static uint64_t undo(const struct transform *transform, uint64_t operand, const struct test *test)
{
	uint64_t field = transform->combination == COMBINE_XOR ? operand ^ transform->constant :
								 operand - transform->constant;

	return extend(transform->combination == COMBINE_SUBTRACT ? -field : field, test->size,
		      false);
}

static bool explains(const struct transform *transform, const struct test *test,
		     const struct feed *feed, uint64_t word, uint64_t operand)
{
	uint64_t field = extend(word & transform->mask, feed->size, transform->sign_extends);

	return undo(transform, operand, test) ==
	       extend(field >> transform->from << transform->to, test->size, false);
}

static bool fit_field(const struct samples *samples, const struct test *test,
		      const struct feed *feed, uint64_t lane, struct transform *transform)
{
	uint64_t whole = low_bits(feed->size * 8);
	uint64_t reached = undo(transform, samples->operands[SAMPLE_ONES][lane], test);

	if (!reached)
		return false;
	transform->to = (unsigned)__builtin_ctzll(reached);
	for (size_t i = WHOLE_WORD_SAMPLES; i < samples->count; i++)
		if (undo(transform, samples->operands[i][lane], test) >> transform->to & 1)
			transform->from |= 1U << (i - WHOLE_WORD_SAMPLES);
	transform->mask = reached >> transform->to << transform->from & whole;
	transform->sign_extends = transform->mask == whole && !transform->to && reached != whole;
	if (samples->count == WHOLE_WORD_SAMPLES && transform->mask != whole)
		return false;
	for (size_t i = 0; i < samples->count; i++)
		if (!explains(transform, test, feed, sample_value(i, feed),
			      samples->operands[i][lane]))
			return false;
	return true;
}

static bool fit(const struct samples *samples, const struct test *test, const struct feed *feed,
		uint64_t lane, struct transform *transform)
{
	if (samples->kind == FEED_UNCHANGED) {
		*transform = (struct transform){ .mask = low_bits(feed->size * 8) };
		return true;
	}
	if (!(samples->lanes >> lane & 1))
		lane = (uint64_t)__builtin_ctzll(samples->lanes);
	for (enum combination each = COMBINE_ADD; each <= COMBINE_XOR; each++) {
		*transform = (struct transform){ each,
						 .constant = samples->operands[SAMPLE_ZERO][lane] };
		if (fit_field(samples, test, feed, lane, transform))
			return true;
	}
	return false;
}

/* The test's result when the load returns VALUE, or -1 if the wave does not reach the test. */
static int probe_result(const struct loop *loop, const struct test *test, const struct feed *feed,
			uint64_t value)
{
	const struct test *seen = probe_test(loop, test, feed, value);

	return seen ? seen->result != 0 : -1;
}

/* Bisects the COUNT bits from FIRST for those that change the result from IF_CLEAR. */
static uint64_t find_tested_bits(const struct loop *loop, const struct test *test,
				 const struct feed *feed, int if_clear, unsigned first,
				 unsigned count)
{
	if (probe_result(loop, test, feed, low_bits(count) << first) != !if_clear)
		return 0;
	if (count == 1)
		return UINT64_C(1) << first;
	return find_tested_bits(loop, test, feed, if_clear, first, count / 2) |
	       find_tested_bits(loop, test, feed, if_clear, first + count / 2, count / 2);
}

static void sample_branch(const struct loop *loop, const struct test *test, const struct feed *feed,
			  struct samples *samples)
{
	int if_clear = probe_result(loop, test, feed, 0);

	if (if_clear < 0)
		return;
	samples->result_if_clear = if_clear;
	samples->mask = find_tested_bits(loop, test, feed, if_clear, 0, feed->size * 8);
	if (samples->mask && probe_result(loop, test, feed, ~samples->mask) == if_clear &&
	    probe_result(loop, test, feed, samples->mask) == !if_clear)
		samples->kind = FEED_ANY_BIT;
}

/* The same word on the test's other side, or NULL. */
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

static bool sample_comparison(const struct loop *loop, const struct test *test,
			      const struct feed *feed, struct samples *samples)
{
	struct transform transform;

	samples->kind = FEED_SAMPLED;
	samples->count = 0;
	return sample_operands(loop, test, feed, WHOLE_WORD_SAMPLES, samples) &&
	       (fit(samples, test, feed, 0, &transform) ||
		(sample_operands(loop, test, feed, SAMPLE_COUNT, samples) &&
		 fit(samples, test, feed, 0, &transform)));
}

void samples_take(const struct loop *loop, const struct test *test, const struct feed *feed,
		  struct samples *samples)
{
	samples->kind = FEED_OPAQUE;
	if (!is_sole_feed(loop->trace, test, feed))
		return;
	if (!test->size)
		sample_branch(loop, test, feed, samples);
	else if (test->is_integer && feed->size == test->size && !test->computed[feed->side] &&
		 !twin_of(loop->trace, test, feed))
		samples->kind = FEED_UNCHANGED;
	else if (test->is_integer && !sample_comparison(loop, test, feed, samples))
		samples->kind = FEED_OPAQUE;
}

bool feed_is_false_twin(const struct loop *loop, const struct test *test, const struct feed *feed)
{
	const struct feed *twin = twin_of(loop->trace, test, feed);
	struct samples samples;

	return twin && sample_comparison(loop, test, twin, &samples);
}

static enum wait_op op_of(unsigned relation, bool outcome, bool is_mirrored)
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

	if (is_mirrored)
		wanted = (wanted & ORDER_EQUAL) | (wanted & ORDER_LESS) << 2 |
			 (wanted & ORDER_GREATER) >> 2;
	return ops[wanted];
}

/* Whether moving the constant to the other side keeps the order. `x - 5 < 3`, unsigned, is how
 * compilers test a range. */
static bool keeps_order(const struct transform *transform, const struct test *test, enum wait_op op)
{
	if (transform->combination == COMBINE_XOR || (transform->sign_extends && !test->is_signed))
		return false;
	return test->is_signed || transform->combination != COMBINE_ADD ||
	       sign_extend(transform->constant, test->size * 8) >= 0 || op == WAIT_GT ||
	       op == WAIT_GE;
}

/* Solves the test for the word or its field. False if no simple condition is equal to it. */
static bool solve(const struct transform *transform, const struct test *test,
		  const struct feed *feed, bool outcome, uint64_t other_operand, struct wait *wait)
{
	wait->op = op_of(test->relation, outcome,
			 feed->side != (transform->combination == COMBINE_SUBTRACT));

	bool is_ordered = wait->op != WAIT_EQ && wait->op != WAIT_NE;
	bool is_whole = transform->mask == low_bits(feed->size * 8);
	bool reaches_sign =
		transform->mask >> transform->from << transform->to >> (test->size * 8 - 1);
	uint64_t target = undo(transform, other_operand, test);

	wait->mask = is_whole ? 0 : transform->mask;
	wait->is_signed =
		transform->sign_extends || (is_ordered && test->is_signed && reaches_sign);
	target = extend(target, test->size, wait->is_signed || (test->is_signed && !reaches_sign));
	wait->awaited = target >> transform->to;
	if ((is_ordered && !keeps_order(transform, test, wait->op)) ||
	    target & low_bits(transform->to))
		return false;
	return wait->is_signed ? is_whole && !transform->to :
				 reaches_sign || !test->is_signed || (int64_t)target >= 0;
}

/* If any value meets the condition, then an extreme value or the awaited one does. */
static bool is_impossible(const struct wait *wait)
{
	uint64_t top_bit = UINT64_C(1) << (wait->size * 8 - 1);
	uint64_t awaited = wait->awaited << (wait->mask ? __builtin_ctzll(wait->mask) : 0);
	const uint64_t values[] = { 0, UINT64_MAX, top_bit, top_bit - 1, awaited };

	return !array_find(value, values,
			   wait_ends_at(wait, extend(*value, wait->size, wait->is_signed)));
}

void samples_give_condition(const struct samples *samples, const struct trace *trace,
			    const struct test *test, const struct feed *feed, bool outcome,
			    uint64_t lane, uint64_t loaded, struct wait *wait)
{
	struct wait solved = *wait;
	struct transform transform;

	if (samples->kind == FEED_ANY_BIT) {
		solved.op = samples->result_if_clear == outcome ? WAIT_EQ : WAIT_NE;
		solved.mask = samples->mask == low_bits(feed->size * 8) ? 0 : samples->mask;
	} else if (samples->kind == FEED_OPAQUE || !fit(samples, test, feed, lane, &transform) ||
		   /* This fails if the value came from another lane. */
		   !explains(&transform, test, feed, loaded,
			     trace_operand(trace, test, feed->side, lane)) ||
		   !solve(&transform, test, feed, outcome,
			  trace_operand(trace, test, !feed->side, lane), &solved)) {
		return;
	}
	/* The solved condition must give the real result. It does not if the sum wrapped around. */
	if (solved.op == WAIT_INEXACT ||
	    wait_ends_at(&solved, extend(loaded, feed->size, solved.is_signed)) !=
		    ((test->result >> lane & 1) == outcome))
		return;
	solved.value = extend(solved.value, feed->size, solved.is_signed);
	solved.is_impossible = is_impossible(&solved);
	*wait = solved;
}
