/* Works out the condition that a test puts on a polled word, without reading the code between the
 * load and the test. The load is made to return sample values, and the operands that reach the test
 * are fitted to this model:
 *
 *     operand = constant OP (((word & mask) >> from) << to), where OP is +, - or ^
 *
 * For `head + 8 >= step`, the sample 0 gives the constant 8, and all ones gives a full mask. So the
 * wait is for `head >= step - 8`. For `word >> 48 == call`, the mask is the top 16 bits. */
#pragma once

#include "schema/base/bits.h"
#include "schema/replay/exits.h"

enum { SAMPLE_COUNT = 11 };

/* The operand that reached the test for each sample value, by lane. */
struct samples {
	enum { FEED_OPAQUE, FEED_UNCHANGED, FEED_SAMPLED, FEED_ANY_BIT } kind;
	size_t count;
	uint64_t lanes, operands[SAMPLE_COUNT][MAX_LANES];
	/* FEED_ANY_BIT is a branch with no comparison, on whether any of these bits is set. */
	uint64_t mask;
	bool result_if_clear;
};

void samples_take(const struct loop *loop, const struct test *test, const struct feed *feed,
		  struct samples *samples);
/* Sets the condition under which LANE's test has OUTCOME, if it is known. WAIT has its size. LOADED
 * is the value that reached the test. */
void samples_give_condition(const struct samples *samples, const struct trace *trace,
			    const struct test *test, const struct feed *feed, bool outcome,
			    uint64_t lane, uint64_t loaded, struct wait *wait);

/* Variables in one word of scratch share its taint, so a polled word may seem to reach both
 * operands of a test. True if it really reaches only the other operand. */
bool feed_is_false_twin(const struct loop *loop, const struct test *test, const struct feed *feed);
/* The loop's steering, with the feed's load returning VALUE. */
struct steering pretending(const struct loop *loop, const struct feed *feed, uint64_t value);

static inline uint64_t extend(uint64_t value, unsigned size, bool is_signed)
{
	return is_signed ? (uint64_t)sign_extend(value, size * 8) : value & low_bits(size * 8);
}
