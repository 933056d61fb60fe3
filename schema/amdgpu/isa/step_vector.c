/* Vector arithmetic within each lane. */
#include "schema/amdgpu/isa/step.h"

/* The sources, in the order that the operation takes them. */
struct vector_inputs {
	struct wide wide[3];
	const struct vector *low[3];
	struct vector space[3][2];
};

static void read_inputs(const struct step *step, struct vector_inputs *inputs)
{
	uint32_t flags = step->opcode->flags;

	for (unsigned i = 0; i < 3; i++) {
		unsigned index = flags & REVERSED && i < 2 ? 1 - i : i;

		if (i == 2 && flags & TAKES_MASK) {
			unpack_mask(read_scalar(step->machine, &step->instruction->sources[2]),
				    step->lanes, inputs->space[2]);
			inputs->wide[2] = (struct wide){ { inputs->space[2], &zero_vector } };
		} else {
			inputs->wide[i] = read_source(step, index, inputs->space[i]);
		}
		inputs->low[i] = inputs->wide[i].words[0];
	}
}

LANE_LOOPS
static void select_lanes(const struct vector *const sources[3], struct lanes lanes,
			 struct vector *restrict result)
{
	const struct vector *yes = sources[0], *no = sources[1], *condition = sources[2];

	each_in_run(lane, lanes) {
		uint32_t taken = -condition->values[lane];

		result->values[lane] = (yes->values[lane] & taken) | (no->values[lane] & ~taken);
		result->taints[lane] = (yes->taints[lane] & taken) | (no->taints[lane] & ~taken) |
				       computed(condition->taints[lane]);
	}
}

LANE_LOOPS
static void write_carries(const struct step *step, const struct vector *const sources[3],
			  const struct vector *sum)
{
	/* A borrow is the carry of the same sum with the first source and the result inverted. */
	uint32_t invert = step->instruction->operation == OP_SUB ? UINT32_MAX : 0;
	const uint32_t *first = sources[0]->values, *second = sources[1]->values;
	struct lanes lanes = step->lanes;
	struct vector carries;

	each_in_run(lane, lanes) {
		uint32_t a = first[lane] ^ invert, b = second[lane];

		carries.values[lane] = ((a & b) | ((a | b) & ~(sum->values[lane] ^ invert))) >> 31;
		carries.taints[lane] = sum->taints[lane];
	}
	write_scalar(step->machine, &step->instruction->carry_out, pack_mask(&carries, lanes));
}

/* The carry is the 65th bit of the sum of a product and ADDEND. */
static void write_wide_carries(const struct step *step, struct wide addend,
			       const struct vector sum[2])
{
	struct wide result = { { &sum[0], &sum[1] } };
	bool is_signed = step->opcode->flags & SIGNED;
	struct vector carries;

	each_in_run(lane, step->lanes) {
		uint64_t total = wide_value(result, lane), c = wide_value(addend, lane);
		uint64_t signs = is_signed ? (c ^ (total - c)) >> 63 : 0;

		carries.values[lane] = (uint32_t)((total < c) ^ signs);
		carries.taints[lane] = sum[1].taints[lane];
	}
	write_scalar(step->machine, &step->instruction->carry_out,
		     pack_mask(&carries, step->lanes));
}

static bool can_saturate(const struct step *step)
{
	unsigned operation = step->instruction->operation;

	return operation == OP_ADD || operation == OP_SUB ||
	       (operation == OP_MUL && step->opcode->flags & HALF);
}

static void saturate(const struct step *step, const struct vector *const sources[3],
		     struct vector *result)
{
	unsigned operation = step->instruction->operation;
	bool is_signed = step->opcode->flags & SIGNED;
	unsigned bits = step->opcode->flags & HALF ? 16 : 32;
	int64_t most = (int64_t)low_bits(bits - is_signed), least = is_signed ? -most - 1 : 0;

	each_lane(lane, step->lanes.mask) {
		int64_t in[3];

		for (unsigned i = 0; i < 3; i++)
			in[i] = is_signed ? sign_extend(sources[i]->values[lane], 32) :
					    (int64_t)sources[i]->values[lane];
		int64_t exact = operation == OP_ADD ? in[0] + in[1] + in[2] :
				operation == OP_SUB ? in[0] - in[1] - in[2] :
						      in[0] * in[1] + in[2];

		result->values[lane] = (uint32_t)MAX(least, MIN(exact, most));
	}
}

static void calculate(const struct step *step, const struct vector *const sources[3],
		      struct vector *result)
{
	const struct instruction *instruction = step->instruction;

	compute_words(instruction->operation, sources, (uint32_t)instruction->immediate,
		      step->lanes, result);
	if (step->opcode->flags & CARRIES)
		write_carries(step, sources, result);
	if (instruction->clamp)
		saturate(step, sources, result);
}

/* HIGH has a bit for each of the instruction's sources whose high half is taken. */
static void calculate_half(const struct step *step, const struct vector_inputs *inputs,
			   unsigned high, struct vector *result)
{
	uint32_t flags = step->opcode->flags;
	struct vector halves[3];

	for (unsigned i = 0; i < 3; i++) {
		unsigned index = flags & REVERSED && i < 2 ? 1 - i : i;

		extract_part(inputs->low[i], high >> index & 1 ? PART_HIGH_HALF : PART_LOW_HALF,
			     flags & SIGNED, step->lanes, &halves[i]);
	}
	calculate(step, (const struct vector *[]){ &halves[0], &halves[1], &halves[2] }, result);
	extract_part(result, PART_LOW_HALF, false, step->lanes, result);
}

static void calculate_packed(const struct step *step, const struct vector_inputs *inputs,
			     struct vector *result)
{
	struct vector low, high;

	calculate_half(step, inputs, step->instruction->high_for_low, &low);
	calculate_half(step, inputs, step->instruction->high_for_high, &high);
	compute_words(OP_PACK_LOW_LOW, (const struct vector *[]){ &low, &high, &zero_vector }, 0,
		      step->lanes, result);
}

static void move_pair(const struct step *step, const struct vector *low, const struct vector *high)
{
	struct vector kept;

	/* The first write may change the second source. */
	extract_part(high, PART_WHOLE, false, step->lanes, &kept);
	write_word(step, 0, low);
	write_word(step, 1, &kept);
}

static void move(const struct step *step)
{
	struct vector space[2][2];
	struct wide first = read_source(step, 0, space[0]);
	unsigned high = step->instruction->high_for_low;

	if (step->instruction->operation == OP_MOVE_PAIR)
		move_pair(step, first.words[high & 1],
			  read_source(step, 1, space[1]).words[high >> 1 & 1]);
	else if (step->instruction->destination.words == 2)
		move_pair(step, first.words[0], first.words[1]);
	else
		write_word(step, 0, first.words[0]);
}

static void compute(const struct step *step)
{
	unsigned operation = step->instruction->operation;
	uint32_t flags = step->opcode->flags;
	struct vector result[2];
	struct vector_inputs inputs;

	read_inputs(step, &inputs);
	if (operation == OP_SELECT) {
		select_lanes(inputs.low, step->lanes, result);
	} else if (is_float_operation(operation)) {
		compute_floats(step->opcode, inputs.wide, step->machine->mode, step->lanes, result);
		if (step->instruction->destination.words == 2)
			write_word(step, 1, &result[1]);
	} else if (is_wide_operation(operation)) {
		compute_wide(operation, inputs.wide, step->lanes, result);
		if (flags & CARRIES)
			write_wide_carries(step, inputs.wide[2], result);
		write_word(step, 1, &result[1]);
	} else if (flags & PACKED) {
		calculate_packed(step, &inputs, result);
	} else if (flags & HALF) {
		calculate_half(step, &inputs, 0, result);
	} else {
		calculate(step, inputs.low, result);
	}
	write_word(step, 0, &result[0]);
}

/* Negation and absolute value apply only to floats and to the sources of a select. */
static bool has_unmodelled_modifier(const struct step *step)
{
	const struct instruction *instruction = step->instruction;
	const struct operand *sources = instruction->sources;

	if (instruction->output_scale || (instruction->clamp && !can_saturate(step)))
		return true;
	if (step->opcode->flags & FLOAT || instruction->operation == OP_SELECT)
		return false;
	return sources[0].negate | sources[0].absolute | sources[1].negate | sources[1].absolute |
	       sources[2].negate | sources[2].absolute;
}

/* M0 is added to the number of the source or of the destination. */
static enum step_result move_indexed(const struct step *plain)
{
	struct instruction moved = *plain->instruction;
	struct operand *indexed =
		moved.operation == OP_MOVE_TO_INDEXED ? &moved.destination : &moved.sources[0];
	uint64_t number = (uint64_t)indexed->number + plain->machine->sregs[SREG_M0];
	taint_t index_taint = computed(plain->machine->sreg_taints[SREG_M0]);
	struct step step = *plain;

	if (index_taint & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	if (number >= VECTOR_COUNT)
		return STEP_UNSUPPORTED;
	indexed->number = (uint16_t)number;
	step.instruction = &moved;
	move(&step);
	add_lanes_taint(operand_vectors(&step, &moved.destination), index_taint, step.lanes.mask);
	return STEP_NEXT;
}

enum step_result step_vector(struct step *step)
{
	const struct instruction *instruction = step->instruction;
	unsigned operation = instruction->operation;

	if (instruction->dpp.enabled)
		step->lanes = lanes_of(dpp_written_lanes(step));
	if (operation == OP_MOVE_FROM_INDEXED || operation == OP_MOVE_TO_INDEXED)
		return has_unmodelled_modifier(step) ? STEP_UNSUPPORTED : move_indexed(step);
	if (operation == OP_UNKNOWN || has_unmodelled_modifier(step))
		return step_unknown(step);
	if (operation == OP_COMPARE)
		return step_compare(step);
	if (operation == OP_MOVE || operation == OP_MOVE_PAIR)
		move(step);
	else
		compute(step);
	return STEP_NEXT;
}
