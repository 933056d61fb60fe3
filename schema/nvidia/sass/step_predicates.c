/* Comparisons, and the other instructions that work on predicates. */
#include "schema/nvidia/sass/step_parts.h"
#include "schema/stepper/numbers.h"

/* Looks up each lane's inputs in a truth table. An unknown input that makes no difference does not
 * make the result unknown. */
static void write_logic(const struct sass_run *run, struct sass_operand to, uint8_t table,
			const struct sass_value inputs[3])
{
	struct sass_value result;

	each_lane(lane, run->lanes) {
		unsigned row = 0, unknown = 0;
		taint_t taint = 0;

		for (size_t i = 0; i < 3; i++) {
			row = row << 1 | (unsigned)inputs[i].bits[lane];
			unknown = unknown << 1 | (inputs[i].taints[0][lane] & TAINT_UNKNOWN);
			taint |= inputs[i].taints[0][lane] & ~(taint_t)TAINT_UNKNOWN;
		}
		for (unsigned flipped = unknown; flipped; flipped = (flipped - 1) & unknown)
			taint |= (table >> row ^ table >> (row ^ flipped)) & 1 ? TAINT_UNKNOWN : 0;
		sass_set(&result, lane, table >> row & 1, taint);
	}
	sass_write(run, to, &result);
}

static unsigned order_of(const struct sass_instruction *in, unsigned size, uint64_t a, uint64_t b)
{
	bool flushes = in->flags & SASS_FLUSH;

	if (in->operation == SASS_COMPARE_FLOAT)
		return float_order(float_value(a, size, flushes), float_value(b, size, flushes));
	return integer_order(a, b, size, in->flags & SASS_SIGNED);
}

static size_t low_half_of(struct sass_operand predicate)
{
	return predicate.value + (predicate.kind == SASS_UNIFORM_PREDICATE ? SASS_PT + 1 : 0);
}

/* Makes the operands of an ISETP.EX whole, if the ISETP before it was stepped. */
static bool join_low_halves(const struct sass_run *run, struct sass_value operands[2])
{
	size_t number = low_half_of(run->in->predicates[2]);

	if (!(run->sass->has_low_half >> number & 1) || run->in->predicates[2].is_negated)
		return false;
	for (size_t side = 0; side < 2; side++) {
		const struct sass_value *low = &run->sass->low_halves[number][side];
		struct sass_value *whole = &operands[side];

		each_lane(lane, run->lanes) {
			whole->bits[lane] = whole->bits[lane] << 32 | low->bits[lane];
			whole->taints[1][lane] = whole->taints[0][lane];
			whole->taints[0][lane] = low->taints[0][lane];
		}
	}
	return true;
}

/* The bus sees the two halves of a 64-bit comparison as one, at the second. */
static void compare(const struct sass_run *run)
{
	static const uint8_t combinations[] = {
		[SASS_AND] = 0xc0, [SASS_OR] = 0xfc, [SASS_XOR] = 0x3c
	};
	const struct sass_instruction *in = run->in;
	struct sass_value operands[2], inputs[3], low;

	sass_read(run, in->sources[0], &operands[0]);
	sass_read(run, in->sources[1], &operands[1]);
	sass_read(run, in->predicates[0], &inputs[1]);
	sass_read(run, (struct sass_operand){ 0 }, &inputs[2]);
	sass_read(run, in->predicates[2], &low);

	bool is_joined = in->flags & SASS_CARRY && join_low_halves(run, operands);
	bool is_high_alone = in->flags & SASS_CARRY && !is_joined;
	bool is_low = !(in->flags & SASS_CARRY) && run->sass->is_low_half(run->sass);
	struct comparison comparison = { is_joined || in->flags & SASS_64 ? 8 : 4,
					 in->flags & SASS_SIGNED,
					 in->operation == SASS_COMPARE_FLOAT,
					 .relation = in->relation };

	each_lane(lane, run->lanes) {
		unsigned order = order_of(in, comparison.size, operands[0].bits[lane],
					  operands[1].bits[lane]);

		sass_set(&inputs[0], lane,
			 is_high_alone && order == ORDER_EQUAL ? low.bits[lane] :
								 !!(order & in->relation),
			 sass_taint(&operands[0], lane) | sass_taint(&operands[1], lane) |
				 (is_high_alone ? low.taints[0][lane] : 0));
	}
	if (!is_low && !is_high_alone)
		sass_show_comparison(run, comparison, operands, &inputs[0]);

	uint8_t table = combinations[in->mode];

	write_logic(run, in->predicate_results[0], table, inputs);
	/* The second result combines the opposite of the comparison. */
	write_logic(run, in->predicate_results[1], (uint8_t)(table << 4 | table >> 4), inputs);
	if (is_low) {
		size_t number = low_half_of(in->predicate_results[0]);

		memcpy(run->sass->low_halves[number], operands, sizeof(operands));
		run->sass->has_low_half |= 1U << number;
	}
}

static struct sass_operand predicate_number(const struct sass_run *run, uint64_t number)
{
	return (struct sass_operand){ run->in->is_uniform ? SASS_UNIFORM_PREDICATE : SASS_PREDICATE,
				      1, .value = number };
}

/* P2R and R2P move the predicates in a mask to or from one byte of a register. */
static void move_predicates(const struct sass_run *run)
{
	const struct sass_instruction *in = run->in;
	struct sass_value word, mask, flag;

	sass_read(run, in->sources[0], &word);
	sass_read(run, in->sources[1], &mask);
	each_lane(number, mask.bits[__builtin_ctz(run->lanes)] & low_bits(SASS_PT)) {
		uint64_t bit = in->mode * 8U + number;

		sass_read(run, predicate_number(run, number), &flag);
		each_lane(lane, run->lanes) {
			if (in->operation == SASS_UNPACK_PREDICATES)
				sass_set(&flag, lane, word.bits[lane] >> bit & 1,
					 computed(sass_taint(&word, lane)));
			else
				sass_set(&word, lane,
					 (word.bits[lane] & ~(UINT64_C(1) << bit)) | flag.bits[lane]
											     << bit,
					 computed(sass_taint(&word, lane) |
						  sass_taint(&flag, lane)));
		}
		if (in->operation == SASS_UNPACK_PREDICATES)
			sass_write(run, predicate_number(run, number), &flag);
	}
	sass_write(run, in->result, &word);
}

void sass_step_predicates(const struct sass_run *run)
{
	const struct sass_instruction *in = run->in;
	struct sass_value inputs[3];

	if (in->operation == SASS_COMPARE || in->operation == SASS_COMPARE_FLOAT) {
		compare(run);
	} else if (in->operation == SASS_PREDICATE_LOGIC) {
		for (size_t i = 0; i < 3; i++)
			sass_read(run, in->predicates[i], &inputs[i]);
		for (size_t i = 0; i < 2; i++)
			write_logic(run, in->predicate_results[i], in->tables[i], inputs);
	} else {
		move_predicates(run);
	}
}
