/* Sends each instruction to the part of the stepper that runs it. */
#include "schema/amdgpu/isa/step.h"

static taint_t scalar_sources_taint(const struct step *step)
{
	taint_t taint = 0;

	for (unsigned i = 0; i < MAX_SOURCES; i++)
		taint |= scalar_taint(read_scalar(step->machine, &step->instruction->sources[i]));
	return taint;
}

static void unknown_result(const struct step *step, struct vector *result)
{
	taint_t shared = scalar_sources_taint(step) | TAINT_UNKNOWN | TAINT_COMPUTED;
	struct lanes lanes = step->lanes;

	each_in_run(lane, lanes) {
		result->values[lane] = 0;
		result->taints[lane] = shared;
	}
	for (unsigned i = 0; i < MAX_SOURCES; i++) {
		const struct operand *operand = &step->instruction->sources[i];

		if (operand->kind != OPERAND_VECTOR)
			continue;
		const struct vector *words = operand_vectors(step, operand);

		for (unsigned word = 0; word < operand->words; word++)
			each_in_run(lane, lanes)
				result->taints[lane] |= words[word].taints[lane];
	}
}

enum step_result step_unknown(const struct step *step)
{
	const struct instruction *instruction = step->instruction;
	struct vector result;

	unknown_result(step, &result);
	struct scalar mask = pack_mask(&result, step->lanes);

	if (instruction->destination.kind == OPERAND_SCALAR)
		write_scalar(step->machine, &instruction->destination, mask);
	else
		for (unsigned word = 0; word < instruction->destination.words; word++)
			write_word(step, word, &result);
	write_scalar(step->machine, &instruction->carry_out, mask);
	if (step->opcode->flags & WRITES_EXEC)
		write_exec(step->machine, mask);
	if (instruction->operation == OP_SWAP || instruction->operation == OP_SWAP_ROWS)
		copy_lanes(operand_vectors(step, &instruction->sources[0]), &result,
			   step->lanes.mask);
	return STEP_NEXT;
}

static bool writes_memory(const struct instruction *instruction)
{
	return instruction->operation == OP_STORE || instruction->operation == OP_ATOMIC ||
	       instruction->to_lds;
}

static enum step_result step_in_lanes(struct step *step)
{
	const struct instruction *instruction = step->instruction;
	unsigned operation = instruction->operation;
	struct scalar exec = read_lane_mask(step->machine, SREG_EXEC);
	bool ignores_exec = operation == OP_READ_LANE || operation == OP_WRITE_LANE ||
			    step->opcode->flags & MATRIX;

	step->lanes = lanes_of(exec.value);
	if (ignores_exec) {
		step->lanes = all_lanes(step->machine);
	} else if (scalar_taint(exec) & TAINT_UNKNOWN) {
		step->lanes = all_lanes(step->machine);
		return writes_memory(instruction) || operation == OP_MOVE_TO_INDEXED ?
			       STEP_UNKNOWN_INPUT :
			       step_unknown(step);
	}
	if (operation >= OP_LOAD)
		return step->lanes.mask ? step_vector_memory(step) : STEP_NEXT;
	if (operation >= OP_READ_LANE)
		return step_lanes(step);
	return step_vector(step);
}

/* Both operations read their sources before either writes. */
static enum step_result step_dual(const struct step *first)
{
	const struct instruction *instruction = first->instruction;
	struct instruction other = *instruction;
	struct vector *written = operand_vectors(first, &instruction->destination), before[2],
		      after[2];
	size_t size = instruction->destination.words * sizeof(*written);
	struct step step = *first;

	memcpy(before, written, size);
	step_in_lanes(&step);
	memcpy(after, written, size);
	memcpy(written, before, size);

	other.opcode = step.opcode = instruction->second.opcode;
	other.operation = other.opcode->operation;
	other.destination = instruction->second.destination;
	other.immediate = instruction->second.truth_table;
	memcpy(other.sources, instruction->second.sources, sizeof(instruction->second.sources));
	step.instruction = &other;
	step_in_lanes(&step);
	memcpy(written, after, size);
	return STEP_NEXT;
}

static enum step_result step_vector_unit(struct step *step)
{
	return step->instruction->encoding == ENCODING_VOPD ? step_dual(step) : step_in_lanes(step);
}

/* These two return false if an operand would pass the last register. */
static bool move_to_bank(struct operand *operand, unsigned banks, unsigned index)
{
	if (operand->kind != OPERAND_VECTOR)
		return true;
	operand->number = (uint16_t)(operand->number + 256 * (banks >> 2 * index & 3));
	return operand->number + operand->words <= VECTOR_COUNT;
}

/* AS_RESULT has a bit for each source that shares the destination's field. */
static bool move_to_banks(struct operand *destination, struct operand *sources, unsigned banks,
			  unsigned as_result)
{
	bool fits = move_to_bank(destination, banks, 0);

	for (unsigned i = 0; i < 3; i++)
		fits &= move_to_bank(&sources[i], banks, as_result >> i & 1 ? 0 : 1 + i);
	return fits;
}

static enum step_result step_banked(const struct step *plain, unsigned banks)
{
	struct instruction moved = *plain->instruction;
	struct second_operation *second = &moved.second;
	unsigned as_result = moved.encoding == ENCODING_MUBUF  ? 1 << SOURCE_DATA :
			     moved.opcode->flags & ACCUMULATES ? 1 << 2 :
								 0;
	struct step step = *plain;

	if (!move_to_banks(&moved.destination, moved.sources, banks, as_result) ||
	    (second->opcode && !move_to_banks(&second->destination, second->sources, banks,
					      second->opcode->flags & ACCUMULATES ? 1 << 2 : 0)))
		return STEP_UNSUPPORTED;
	step.instruction = &moved;
	return step_vector_unit(&step);
}

/* While indexing is on, M0 holds a number to add to registers, and which operands take it. */
static enum step_result step_indexed(const struct step *plain)
{
	struct instruction moved = *plain->instruction;
	struct operand *operands[] = { &moved.sources[0], &moved.sources[1], &moved.sources[2],
				       &moved.destination };
	uint32_t m0 = plain->machine->sregs[SREG_M0];
	struct step step = *plain;

	if (plain->machine->sreg_taints[SREG_M0] & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	/* For these, the hardware indexes operands in another order, which is not modelled. */
	if (step.opcode->flags & (REVERSED | ACCUMULATES | LITERAL_SECOND | MATRIX) ||
	    moved.operation >= OP_READ_LANE)
		return STEP_UNSUPPORTED;
	for (unsigned i = 0; i < 4; i++) {
		struct operand *operand = operands[i];

		if (operand->kind != OPERAND_VECTOR || !(m0 >> (12 + i) & 1))
			continue;
		operand->number += (uint8_t)m0;
		if (operand->number + operand->words > FIRST_AGPR)
			return STEP_UNSUPPORTED;
	}
	step.instruction = &moved;
	return step_in_lanes(&step);
}

static enum step_result dispatch(struct step *step)
{
	const struct instruction *instruction = step->instruction;
	uint32_t mode = step->machine->mode;

	if (instruction->operation == OP_SELECT && instruction->encoding < ENCODING_SMEM &&
	    step->bus->selecting)
		step->bus->selecting(step->bus, step->machine, SREG_SCC);
	if (instruction->operation >= OP_NOTHING)
		return step_control(step);
	if (instruction->encoding < ENCODING_SMEM || step->opcode->flags & SCALAR_UNIT ||
	    (instruction->encoding == ENCODING_SMEM && instruction->operation == OP_UNKNOWN))
		return step_scalar(step);
	if (instruction->encoding == ENCODING_SMEM)
		return step_scalar_memory(step);
	if (instruction->isa == ISA_GFX1250 && (uint8_t)(mode >> MODE_BANKS_SHIFT))
		return step_banked(step, (uint8_t)(mode >> MODE_BANKS_SHIFT));
	if (instruction->isa >= ISA_GFX10)
		return step_vector_unit(step);
	if (mode & MODE_SKIP_VECTORS)
		return STEP_UNSUPPORTED;
	if (mode & MODE_INDEXING && instruction->encoding < ENCODING_DS)
		return step_indexed(step);
	return step_in_lanes(step);
}

enum step_result machine_step(struct machine *machine, struct bus *bus,
			      const struct instruction *instruction)
{
	struct step step = {
		.machine = machine,
		.bus = bus,
		.instruction = instruction,
		.opcode = instruction->opcode,
		.lanes = lanes_of(1),
		.next_pc = machine->pc + instruction->size,
	};

	machine->fall_through = step.next_pc;
	if (instruction->operation == OP_UNSUPPORTED)
		return STEP_UNSUPPORTED;

	enum step_result result = dispatch(&step);

	if (result < STEP_END)
		machine->pc = step.next_pc;
	return result;
}
