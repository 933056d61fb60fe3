/* Instructions that compute a register from the same lane's registers. */
#include "schema/nvidia/sass/step_parts.h"
#include "schema/stepper/arithmetic.h"
#include "schema/stepper/numbers.h"

typedef unsigned __int128 uint128;

/* One lane's inputs. */
struct sass_lane {
	const struct sass_instruction *in;
	uint64_t a, b, c;
	bool i, j;
};

static bool has(const struct sass_lane *x, uint32_t flags)
{
	return x->in->flags & flags;
}

/* A term of a sum, whose carry counts. The upper half of a negated term lacks the 1. */
static uint128 term(const struct sass_lane *x, size_t source, uint64_t value, unsigned bits)
{
	if (!x->in->sources[source].is_negated)
		return value & low_bits(bits);
	return (uint128)(~value & low_bits(bits)) + !has(x, SASS_CARRY);
}

static uint128 shift_add(const struct sass_lane *x)
{
	uint64_t high = has(x, SASS_SIGN_AS_HIGH) ? (uint64_t)sign_extend(x->a, 32) >> 32 : x->c;
	uint64_t shifted = (high << 32 | x->a) << x->in->mode;

	return term(x, 0, has(x, SASS_HIGH) ? shifted >> 32 : shifted, 32) + term(x, 1, x->b, 32) +
	       x->i;
}

static uint128 multiply_add(const struct sass_lane *x)
{
	uint64_t product = has(x, SASS_SIGNED) ?
				   (uint64_t)(sign_extend(x->a, 32) * sign_extend(x->b, 32)) :
				   x->a * x->b;
	uint128 sum = product + term(x, 2, x->c, has(x, SASS_WIDE | SASS_HIGH) ? 64 : 32) + x->i;

	return has(x, SASS_HIGH) ? sum >> 32 : sum;
}

/* The predicate chooses the minimum. */
static uint64_t min_max(const struct sass_lane *x, uint64_t a, uint64_t b, unsigned bits)
{
	bool is_less = integer_order(a, b, bits / 8, has(x, SASS_SIGNED)) == ORDER_LESS;

	return is_less == x->i ? a : b;
}

/* Shifts the pair c:a by b, and takes one word. */
static uint64_t funnel_shift(const struct sass_lane *x)
{
	uint64_t width = has(x, SASS_SHIFT_64) ? 64 : 32, pair = x->c << 32 | x->a;
	uint64_t count = has(x, SASS_WRAP) ? x->b % width : MIN(x->b, width);
	uint128 wide = has(x, SASS_SIGNED) ? (uint128)(int64_t)pair : pair;

	wide = has(x, SASS_RIGHT) ? wide >> count : wide << count;
	return (uint32_t)(has(x, SASS_HIGH) ? wide >> 32 : wide);
}

/* Each digit of b picks a byte of c:a, or that byte's sign. */
static uint64_t permute(const struct sass_lane *x)
{
	uint64_t result = 0;

	for (unsigned i = 0; i < 4; i++) {
		uint64_t digit = x->b >> i * 4, byte = (x->c << 32 | x->a) >> digit % 8 * 8 & 0xff;

		result |= (digit & 8 ? (byte >> 7) * 0xff : byte) << i * 8;
	}
	return result;
}

static uint64_t extend(const struct sass_lane *x)
{
	unsigned bits = (unsigned)MIN(x->b, 32);

	return bits && has(x, SASS_SIGNED) ? (uint32_t)sign_extend(x->a, bits) :
					     x->a & low_bits(bits);
}

static uint64_t find_bit(const struct sass_lane *x, uint32_t word)
{
	uint32_t count = word_result(has(x, SASS_SIGNED) ? OP_LEADING_SIGNS : OP_LEADING_ZEROS,
				     word, 0, 0, 0);

	return has(x, SASS_AS_SHIFT) || count == UINT32_MAX ? count : 31 - count;
}

/* What lies above the result's width is its carry. */
static uint128 compute(const struct sass_lane *x)
{
	unsigned bits = has(x, SASS_64) ? 64 : 32;
	uint32_t only = (uint32_t)(x->in->sources[0].is_negated ? ~x->a : x->a);

	switch (x->in->operation) {
	case SASS_ADD:
		return term(x, 0, x->a, bits) + term(x, 1, x->b, bits) + term(x, 2, x->c, bits) +
		       x->i + x->j;
	case SASS_SHIFT_ADD:
		return shift_add(x);
	case SASS_MULTIPLY_ADD:
		return multiply_add(x);
	case SASS_MIN_MAX:
		return min_max(x, x->a, x->b, bits);
	case SASS_ADD_MIN_MAX:
		return min_max(x, (uint32_t)(x->a + term(x, 1, x->b, 32)),
			       (uint32_t)term(x, 2, x->c, 32), 32);
	case SASS_LOGIC:
		return word_result(OP_TRUTH_TABLE, (uint32_t)x->a, (uint32_t)x->b, (uint32_t)x->c,
				   x->in->tables[0]);
	case SASS_SHIFT:
		return funnel_shift(x);
	case SASS_PERMUTE:
		return permute(x);
	case SASS_EXTEND:
		return extend(x);
	case SASS_ABSOLUTE:
		return word_result(OP_ABS, (uint32_t)x->a, 0, 0, 0);
	case SASS_COUNT_BITS:
		return word_result(OP_COUNT_ONES, only, 0, 0, 0);
	case SASS_FIND_BIT:
		return find_bit(x, only);
	default:
		return word_result(OP_REVERSE, (uint32_t)x->a, 0, 0, 0);
	}
}

static void select_lanes(const struct sass_run *run, struct sass_value sources[2])
{
	struct sass_value choice;

	sass_read(run, run->in->predicates[0], &choice);
	each_lane(lane, run->lanes) {
		const struct sass_value *chosen = &sources[!choice.bits[lane]];

		sources[0].bits[lane] = chosen->bits[lane];
		for (size_t word = 0; word < 2; word++)
			sources[0].taints[word][lane] =
				chosen->taints[word][lane] | choice.taints[0][lane];
	}
	sass_write(run, run->in->result, &sources[0]);
}

/* LOP3's predicate is a test of its result against 0. */
static void test_logic_result(const struct sass_run *run, const struct sass_value *result,
			      const struct sass_value *other)
{
	struct sass_value operands[2] = { *result }, flag;

	each_lane(lane, run->lanes) {
		operands[0].taints[1][lane] = 0;
		sass_set(&flag, lane, result->bits[lane] != 0, sass_taint(result, lane));
	}
	sass_show_comparison(run, (struct comparison){ 4, .relation = ORDER_LESS | ORDER_GREATER },
			     operands, &flag);
	each_lane(lane, run->lanes)
		sass_set(&flag, lane,
			 run->in->flags & SASS_AND_PREDICATE ? flag.bits[lane] & other->bits[lane] :
							       flag.bits[lane] | other->bits[lane],
			 sass_taint(&flag, lane) | sass_taint(other, lane));
	sass_write(run, run->in->predicate_results[0], &flag);
}

static void compute_lanes(const struct sass_run *run, const struct sass_value sources[3])
{
	const struct sass_instruction *in = run->in;
	unsigned bits = in->result.words * 32U;
	bool carries = in->operation <= SASS_MULTIPLY_ADD;
	struct sass_value inputs[2], result = { 0 }, carry[2];

	sass_read(run, in->predicates[0], &inputs[0]);
	sass_read(run, in->predicates[1], &inputs[1]);
	each_lane(lane, run->lanes) {
		struct sass_lane x = { in,
				       sources[0].bits[lane],
				       sources[1].bits[lane],
				       sources[2].bits[lane],
				       inputs[0].bits[lane],
				       inputs[1].bits[lane] };
		uint128 whole = compute(&x);
		taint_t taint = sass_taint(&sources[0], lane) | sass_taint(&sources[1], lane) |
				sass_taint(&sources[2], lane);

		if (in->operation != SASS_LOGIC)
			taint |= sass_taint(&inputs[0], lane) | sass_taint(&inputs[1], lane);
		sass_set(&result, lane, (uint64_t)whole & low_bits(bits), computed(taint));
		/* A sum of three has two carries, and whatever uses them adds both. */
		for (size_t i = 0; i < 2; i++)
			sass_set(&carry[i], lane, whole >> bits > i,
				 carries ? computed(taint) : TAINT_UNKNOWN);
	}
	sass_write(run, in->result, &result);
	if (in->operation != SASS_LOGIC) {
		sass_write(run, in->predicate_results[0], &carry[0]);
		sass_write(run, in->predicate_results[1], &carry[1]);
	} else if (in->predicate_results[0].value != SASS_PT) {
		test_logic_result(run, &result, &inputs[0]);
	}
}

/* The compiler moves values with IMAD R, RZ, RZ, value, to use an idle pipe. */
static bool is_move_by_multiplier(const struct sass_instruction *in)
{
	return in->operation == SASS_MULTIPLY_ADD && in->sources[0].value == SASS_RZ &&
	       !(in->flags & ~(uint32_t)SASS_SIGNED) && !in->sources[2].is_negated;
}

void sass_step_arithmetic(const struct sass_run *run)
{
	const struct sass_instruction *in = run->in;
	struct sass_value sources[3];

	if (in->operation == SASS_MOVE || is_move_by_multiplier(in)) {
		sass_read(run, in->sources[in->operation == SASS_MOVE ? 0 : 2], sources);
		sass_write(run, in->result, sources);
		sass_write_unknown(run, in->predicate_results[0]);
		return;
	}
	for (size_t i = 0; i < 3; i++)
		sass_read(run, in->sources[i], &sources[i]);
	if (in->operation == SASS_SELECT)
		select_lanes(run, sources);
	else
		compute_lanes(run, sources);
}
