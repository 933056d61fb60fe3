/* Vector comparisons. */
#include "schema/amdgpu/isa/step.h"

enum { ANY_ORDER = ORDER_LESS | ORDER_EQUAL | ORDER_GREATER };

struct scalar review_comparison(const struct step *step, struct wide left, struct wide right,
				struct scalar result)
{
	struct comparison comparison = {
		.size = compared_size(step),
		.is_signed = step->opcode->flags & SIGNED,
		.is_float = step->opcode->flags & FLOAT,
		.relation = step->opcode->detail,
		.lanes = step->lanes.mask,
		.scalar = step->instruction->encoding != ENCODING_VOPC,
		.operands = { left, right },
		.result = result.value,
		.taint = scalar_taint(result),
	};

	if (!step->bus->compared)
		return result;
	step->bus->compared(step->bus, step->machine, &comparison);
	result.value = comparison.result & step->lanes.mask;
	if (comparison.taint != scalar_taint(result)) {
		result.taints[0] = (uint32_t)step->lanes.mask ? comparison.taint : 0;
		result.taints[1] = step->lanes.mask >> 32 ? comparison.taint : 0;
	}
	return result;
}

static inline uint32_t order_of(uint32_t a, uint32_t b, uint32_t if_equal)
{
	return a < b ? ORDER_LESS : a > b ? ORDER_GREATER : if_equal;
}

static void compare_integers(const struct step *step, struct wide left, struct wide right,
			     uint32_t *restrict holds)
{
	unsigned size = compared_size(step), unused = size == 2 ? 16 : 0;
	uint32_t bias = step->opcode->flags & SIGNED ? 1U << 31 : 0;
	uint32_t condition = step->opcode->detail;
	const uint32_t *a = left.words[0]->values, *b = right.words[0]->values;
	const uint32_t *a_high = left.words[1]->values, *b_high = right.words[1]->values;
	struct lanes lanes = step->lanes;

	if (size == 8) {
		each_in_run(lane, lanes)
			holds[lane] = (order_of(a_high[lane] ^ bias, b_high[lane] ^ bias,
						order_of(a[lane], b[lane], ORDER_EQUAL)) &
				       condition) != 0;
	} else {
		each_in_run(lane, lanes)
			holds[lane] = (order_of(a[lane] << unused ^ bias, b[lane] << unused ^ bias,
						ORDER_EQUAL) &
				       condition) != 0;
	}
}

static void compare_floats(const struct step *step, struct wide left, struct wide right,
			   uint32_t *holds)
{
	unsigned size = compared_size(step);
	uint32_t mode = step->machine->mode;

	each_in_run(lane, step->lanes) {
		unsigned order = float_order(float_input(wide_value(left, lane), size, mode),
					     float_input(wide_value(right, lane), size, mode));

		holds[lane] = (order & step->opcode->detail) != 0;
	}
}

LANE_LOOPS
enum step_result step_compare(const struct step *step)
{
	struct vector space[2][2], holds;
	struct wide left = read_source(step, 0, space[0]), right = read_source(step, 1, space[1]);
	bool is_float = step->opcode->flags & FLOAT;
	unsigned condition = step->opcode->detail;
	struct lanes lanes = step->lanes;

	each_in_run(lane, lanes)
		holds.taints[lane] = left.words[0]->taints[lane] | left.words[1]->taints[lane] |
				     right.words[0]->taints[lane] | right.words[1]->taints[lane];
	if (is_float)
		compare_floats(step, left, right, holds.values);
	else
		compare_integers(step, left, right, holds.values);
	struct scalar mask = pack_mask(&holds, lanes);

	if (!condition || condition == (is_float ? ANY_ORDER | ORDER_UNORDERED : ANY_ORDER))
		mask = (struct scalar){ .value = condition ? lanes.mask : 0 };
	if (scalar_taint(mask))
		mask = review_comparison(step, left, right, mask);
	write_scalar(step->machine, &step->instruction->destination, mask);
	if (step->opcode->flags & WRITES_EXEC)
		write_exec(step->machine, mask);
	return STEP_NEXT;
}
