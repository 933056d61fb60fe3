/* Branches, calls, and the instructions that reach the wave's own hardware state. */
#include "schema/amdgpu/isa/step.h"

static uint64_t relative_target(const struct step *step)
{
	return step->next_pc + (uint64_t)(int64_t)step->instruction->immediate;
}

static enum step_result branch_if(struct step *step)
{
	static const uint16_t tested[] = { SPECIAL_SCC, SPECIAL_VCC_IS_ZERO, SPECIAL_EXEC_IS_ZERO };
	struct machine *machine = step->machine;
	enum branch_condition condition = step->opcode->detail;
	struct operand operand = { .kind = OPERAND_SPECIAL,
				   .number = tested[condition / 2],
				   .words = 1 };
	struct scalar test = read_scalar(machine, &operand);
	bool wanted = condition == IF_SCC_1 || condition == IF_VCC_0 || condition == IF_EXEC_0;

	machine->branch_taint = test.taints[0];
	machine->other_way = relative_target(step);
	if (test.taints[0] & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	if (test.value == wanted) {
		machine->other_way = step->next_pc;
		step->next_pc = relative_target(step);
	}
	return STEP_BRANCH;
}

static void save_next_pc(const struct step *step)
{
	write_scalar(step->machine, &step->instruction->destination,
		     (struct scalar){ .value = step->next_pc });
}

static enum step_result jump(struct step *step, enum step_result result)
{
	const struct operand *source = &step->instruction->sources[0];
	struct scalar target = { .value = relative_target(step) };

	if (source->kind != OPERAND_NONE)
		target = read_scalar(step->machine, source);
	step->machine->branch_taint = scalar_taint(target);
	if (scalar_taint(target) & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	save_next_pc(step);
	step->next_pc = target.value;
	return result;
}

struct hardware_field {
	unsigned id, shift;
	uint32_t mask;
};

static struct hardware_field hardware_field(const struct step *step)
{
	uint32_t bits = (uint32_t)step->instruction->immediate;
	unsigned shift = bit_field(bits, 10, 6);

	return (struct hardware_field){ bit_field(bits, 5, 0), shift,
					(uint32_t)(low_bits(bit_field(bits, 15, 11) + 1)
						   << shift) };
}

static struct scalar read_hardware_register(const struct step *step, unsigned id)
{
	const struct machine *machine = step->machine;
	enum gpu_isa isa = step->instruction->isa;
	struct operand sreg = { .kind = OPERAND_SCALAR, .words = 1 };

	if (id == HARDWARE_MODE)
		return (struct scalar){ .value = machine->mode };
	if (id == HARDWARE_APERTURES && isa < ISA_GFX12 && machine->lds_aperture.size &&
	    machine->private_aperture.size)
		return (struct scalar){ .value = machine->lds_aperture.start >> 48 << 16 |
						 machine->private_aperture.start >> 48 };
	if ((id == HARDWARE_CYCLES && isa >= ISA_GFX10) ||
	    (id == HARDWARE_CYCLES + 1 && isa >= ISA_GFX12))
		return (struct scalar){ step->bus->clock(step->bus) >> 32 * (id - HARDWARE_CYCLES),
					{ TAINT_CLOCK } };
	if ((id & ~1U) == HARDWARE_SCRATCH_BASE && isa >= ISA_GFX10)
		sreg.number = (uint16_t)(SREG_SCRATCH_BASE + id % 2);
	else if (id == HARDWARE_CLUSTER_STATE && isa == ISA_GFX1250)
		sreg.number = SREG_CLUSTER_STATE;
	else
		return (struct scalar){ .taints = { TAINT_UNKNOWN } };
	return read_scalar(machine, &sreg);
}

static enum step_result get_register(const struct step *step)
{
	struct machine *machine = step->machine;
	struct hardware_field field = hardware_field(step);
	struct scalar result = read_hardware_register(step, field.id);

	result.value = (result.value & field.mask) >> field.shift;
	write_scalar(machine, &step->instruction->destination, result);
	return STEP_NEXT;
}

static void set_bits(uint32_t *word, uint32_t mask, unsigned shift, uint64_t value)
{
	*word = (*word & ~mask) | ((uint32_t)value << shift & mask);
}

static void set_vector_banks(struct machine *machine, uint64_t banks)
{
	set_bits(&machine->mode, 0xffU << MODE_BANKS_SHIFT, MODE_BANKS_SHIFT, banks);
}

static enum step_result set_register(const struct step *step)
{
	struct machine *machine = step->machine;
	struct hardware_field field = hardware_field(step);
	struct scalar source = read_scalar(machine, &step->instruction->sources[0]);

	if (source.taints[0] & TAINT_UNKNOWN)
		return STEP_UNKNOWN_INPUT;
	if (field.id == HARDWARE_MODE) {
		set_bits(&machine->mode, field.mask, field.shift, source.value);
		/* On gfx1250, writing any field of MODE also sets the banks. LLVM relies on
		 * this. */
		if (step->instruction->isa == ISA_GFX1250)
			set_vector_banks(machine, source.value >> MODE_BANKS_SHIFT);
	} else if (field.id != HARDWARE_SCHEDULING) {
		unsigned number = SREG_SCRATCH_BASE + field.id % 2;

		set_bits(&machine->sregs[number], field.mask, field.shift, source.value);
		if (field.mask == UINT32_MAX)
			machine->sreg_taints[number] = 0;
	}
	return STEP_NEXT;
}

static enum step_result set_indexing(const struct step *step)
{
	enum { INDEX = 0xff, OPERANDS = 0xf000 };
	struct machine *machine = step->machine;
	unsigned operation = step->instruction->operation;
	struct scalar index = read_scalar(machine, &step->instruction->sources[0]);
	uint32_t changed = (operation == OP_INDEXING_MODE ? 0 : INDEX) |
			   (operation == OP_INDEXING_INDEX ? 0 : OPERANDS);
	uint32_t bits = ((uint32_t)index.value & INDEX) | (uint32_t)step->instruction->immediate
								  << 12;

	machine->sregs[SREG_M0] = (machine->sregs[SREG_M0] & ~changed) | (bits & changed);
	machine->sreg_taints[SREG_M0] = computed(machine->sreg_taints[SREG_M0] | index.taints[0]);
	if (operation == OP_INDEXING_ON)
		machine->mode |= MODE_INDEXING;
	return STEP_NEXT;
}

static enum step_result read_clock(const struct step *step)
{
	struct scalar now = { step->bus->clock(step->bus), { TAINT_CLOCK, TAINT_CLOCK } };

	write_scalar(step->machine, &step->instruction->destination, now);
	return STEP_NEXT;
}

enum step_result step_control(struct step *step)
{
	uint32_t immediate = (uint32_t)step->instruction->immediate;

	switch (step->instruction->operation) {
	case OP_NOTHING:
	case OP_BARRIER_INIT:
	case OP_BARRIER_JOIN:
	case OP_SEND_MESSAGE:
		return STEP_NEXT;
	case OP_BRANCH:
		step->next_pc = relative_target(step);
		return STEP_NEXT;
	case OP_BRANCH_IF:
		return branch_if(step);
	case OP_CALL:
		return jump(step, STEP_CALL);
	case OP_JUMP:
		return jump(step, STEP_JUMP);
	case OP_GET_PC:
		save_next_pc(step);
		return STEP_NEXT;
	case OP_SLEEP:
		return STEP_SLEEP;
	case OP_BARRIER:
	case OP_BARRIER_WAIT:
		return STEP_BARRIER;
	case OP_BARRIER_SIGNAL:
	case OP_BARRIER_LEAVE:
		/* Whether the wave came first, or left last, depends on the others. */
		if (step->opcode->detail)
			set_scc(step->machine, false, TAINT_UNKNOWN);
		return STEP_NEXT;
	case OP_SET_FLOAT_MODE:
		set_bits(&step->machine->mode, 15U << step->opcode->detail, step->opcode->detail,
			 immediate);
		return STEP_NEXT;
	case OP_SET_VECTOR_BANKS:
		/* The instruction lists the destination's bank last, and MODE first. */
		set_vector_banks(step->machine, immediate << 2 | (immediate >> 6 & 3));
		return STEP_NEXT;
	case OP_END:
		return STEP_END;
	case OP_TRAP:
		return STEP_TRAP;
	case OP_SET_HALT:
		return immediate & 1 ? STEP_TRAP : STEP_NEXT;
	case OP_CLOCK:
		return read_clock(step);
	case OP_GET_REGISTER:
		return get_register(step);
	case OP_SET_REGISTER:
		return set_register(step);
	case OP_INDEXING_OFF:
		step->machine->mode &= ~(uint32_t)MODE_INDEXING;
		return STEP_NEXT;
	case OP_INDEXING_ON:
	case OP_INDEXING_MODE:
	case OP_INDEXING_INDEX:
		return set_indexing(step);
	default:
		return STEP_UNSUPPORTED;
	}
}
