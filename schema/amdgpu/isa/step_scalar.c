/* Scalar arithmetic. */
#include "schema/amdgpu/isa/step.h"

static bool carries(unsigned operation, const struct scalar sources[3])
{
	uint64_t a = sources[0].value, b = sources[1].value, c = sources[2].value;

	if (operation == OP_SUB)
		return b + c > a;
	if (operation != OP_ADD)
		a <<= operation - OP_SHL1_ADD + 1;
	return a + b + c > UINT32_MAX;
}

static void update_scc(const struct step *step, const struct scalar sources[3],
		       struct scalar result)
{
	unsigned operation = step->instruction->operation;
	uint64_t a = sources[0].value, b = sources[1].value;
	taint_t taint = result.taints[0];

	switch ((enum scc_rule)step->opcode->detail) {
	case SCC_KEPT:
		break;
	case SCC_NONZERO:
		set_scc(step->machine, result.value, zero_test_taint(result));
		break;
	case SCC_CARRY:
		set_scc(step->machine, carries(operation, sources), taint);
		break;
	case SCC_OVERFLOW:
		b = operation == OP_SUB ? ~b : b;
		set_scc(step->machine, (~(a ^ b) & (a ^ result.value)) >> 31 & 1, taint);
		break;
	case SCC_FIRST_CHOSEN:
		/* Which of two equal sources a maximum chooses is not assumed. */
		if (a == b && (operation == OP_MAX_I || operation == OP_MAX_U))
			taint |= TAINT_UNKNOWN;
		set_scc(step->machine, result.value != b, taint);
		break;
	}
}

static struct wide as_first_lane(struct scalar scalar, struct vector space[2])
{
	for (unsigned word = 0; word < 2; word++) {
		space[word].values[0] = (uint32_t)(scalar.value >> 32 * word);
		space[word].taints[0] = scalar.taints[word];
	}
	return (struct wide){ { &space[0], &space[1] } };
}

static enum step_result compare(const struct step *step, struct scalar left, struct scalar right)
{
	taint_t taint = scalar_taint(left) | scalar_taint(right);
	uint32_t flags = step->opcode->flags, mode = step->machine->mode;
	unsigned size = compared_size(step);
	unsigned order = flags & FLOAT ?
				 float_order(float_input(left.value, size, mode),
					     float_input(right.value, size, mode)) :
				 integer_order(left.value, right.value, size, flags & SIGNED);
	struct scalar result = { (order & step->opcode->detail) != 0, { computed(taint) } };
	struct vector space[2][2];

	if (taint)
		result = review_comparison(step, as_first_lane(left, space[0]),
					   as_first_lane(right, space[1]), result);
	step->machine->sregs[SREG_SCC] = (uint32_t)result.value;
	step->machine->sreg_taints[SREG_SCC] = result.taints[0];
	return STEP_NEXT;
}

static struct scalar select_scalar(const struct scalar sources[3])
{
	struct scalar result = sources[!sources[2].value];

	for (unsigned word = 0; word < 2; word++)
		result.taints[word] |= computed(sources[2].taints[0]);
	return result;
}

/* M0 is added to the number of the source or of the destination. */
static enum step_result move_indexed(const struct step *step)
{
	struct machine *machine = step->machine;
	struct operand from = step->instruction->sources[0], to = step->instruction->destination;
	struct operand *indexed = step->instruction->operation == OP_MOVE_TO_INDEXED ? &to : &from;
	uint64_t number = (uint64_t)indexed->number + machine->sregs[SREG_M0];
	taint_t index_taint = computed(machine->sreg_taints[SREG_M0]);

	if (index_taint & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	if (indexed->kind != OPERAND_SCALAR ||
	    number + indexed->words > ordinary_sreg_count(step->instruction->isa))
		return STEP_UNSUPPORTED;
	indexed->number = (uint16_t)number;
	struct scalar value = read_scalar(machine, &from);

	value.taints[0] |= index_taint;
	value.taints[1] |= index_taint;
	write_scalar(machine, &to, value);
	return STEP_NEXT;
}

static enum step_result calculate(const struct step *step, const struct scalar sources[3])
{
	struct machine *machine = step->machine;
	const struct operand *destination = &step->instruction->destination;
	uint32_t flags = step->opcode->flags;
	unsigned words = step->opcode->words[0];
	struct operand exec = { .kind = OPERAND_SCALAR,
				.number = SREG_EXEC,
				.words = (uint8_t)words };
	struct scalar result = compute_scalar(step->instruction->operation, words, sources);

	if (words < 2)
		result = (struct scalar){ (uint32_t)result.value, { result.taints[0] } };
	update_scc(step, sources, result);
	write_scalar(machine, destination,
		     flags & SAVES_EXEC ? read_scalar(machine, &exec) : result);
	if (flags & (SAVES_EXEC | WRITES_EXEC))
		write_scalar(machine, &exec, result);
	return STEP_NEXT;
}

/* Runs a float operation as a vector one in lane 0. */
static enum step_result calculate_float(const struct step *step, const struct scalar sources[3])
{
	const struct instruction *instruction = step->instruction;
	struct vector space[3][2], result[2];
	struct wide inputs[3];

	for (unsigned i = 0; i < 3; i++)
		inputs[i] = as_first_lane(sources[i], space[i]);
	compute_floats(step->opcode, inputs, step->machine->mode, step->lanes, result);
	if (instruction->sources[0].negate || instruction->sources[0].absolute ||
	    instruction->clamp || instruction->output_scale)
		result->taints[0] |= TAINT_UNKNOWN;
	write_scalar(step->machine, &instruction->destination,
		     (struct scalar){ result->values[0], { result->taints[0] } });
	return STEP_NEXT;
}

static enum step_result leave_unknown(const struct step *step, const struct scalar sources[3])
{
	taint_t taint = computed(TAINT_UNKNOWN | sources[0].taints[0] | sources[1].taints[0] |
				 sources[2].taints[0]);

	write_scalar(step->machine, &step->instruction->destination,
		     (struct scalar){ 0, { taint, taint } });
	return STEP_NEXT;
}

enum step_result step_scalar(const struct step *step)
{
	const struct instruction *instruction = step->instruction;

	if (instruction->operation == OP_MOVE) {
		write_scalar(step->machine, &instruction->destination,
			     read_scalar(step->machine, &instruction->sources[0]));
		return STEP_NEXT;
	}
	unsigned first = step->opcode->flags & REVERSED ? 1 : 0;
	const struct scalar sources[3] = {
		read_scalar(step->machine, &instruction->sources[first]),
		read_scalar(step->machine, &instruction->sources[!first]),
		read_scalar(step->machine, &instruction->sources[2]),
	};

	switch (instruction->operation) {
	case OP_COMPARE:
		return compare(step, sources[0], sources[1]);
	case OP_SELECT:
		write_scalar(step->machine, &instruction->destination, select_scalar(sources));
		return STEP_NEXT;
	case OP_MOVE_FROM_INDEXED:
	case OP_MOVE_TO_INDEXED:
		return move_indexed(step);
	case OP_UNKNOWN:
		return leave_unknown(step, sources);
	default:
		return is_float_operation(instruction->operation) ? calculate_float(step, sources) :
								    calculate(step, sources);
	}
}
