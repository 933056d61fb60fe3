#include "analyze/amdgpu/unwind/effect.h"

#include "schema/amdgpu/isa/instruction.h"

static struct term term_from(const struct operand *operand)
{
	switch (operand->kind) {
	case OPERAND_SCALAR:
		return term_of(operand->number, operand->words);
	case OPERAND_VECTOR:
		return term_of(REG_VGPR + operand->number, operand->words);
	case OPERAND_CONSTANT:
		return term_constant((int32_t)operand->constant);
	default:
		return (struct term){ 0 };
	}
}

static bool is_plain(const struct operand *operand)
{
	return operand->part == PART_WHOLE && !operand->negate && !operand->absolute;
}

static enum effect_kind data_kind(const struct instruction *instruction)
{
	const struct operand *sources = instruction->sources;
	bool has_third = sources[2].kind != OPERAND_NONE;

	if (instruction->dpp.enabled || instruction->encoding == ENCODING_VOPD ||
	    instruction->clamp || instruction->output_scale ||
	    instruction->opcode->flags & (HALF | PACKED | FLOAT) ||
	    !is_plain(&instruction->destination) || !is_plain(&sources[0]) ||
	    !is_plain(&sources[1]))
		return EFFECT_WRITE;
	/* clang-format off */
	switch (instruction->operation) {
	case OP_MOVE: return EFFECT_MOVE;
	case OP_ADD: return has_third ? EFFECT_WRITE : EFFECT_ADD;
	case OP_ADD_64: return EFFECT_ADD; /* far branches need only its low word */
	case OP_SUB: return has_third ? EFFECT_WRITE : EFFECT_SUBTRACT;
	case OP_AND: return EFFECT_AND;
	case OP_OR: return EFFECT_OR;
	case OP_XOR: return EFFECT_XOR;
	case OP_SHR: return EFFECT_SHIFT_RIGHT;
	case OP_SELECT: return EFFECT_SELECT;
	case OP_COMPARE: return instruction->encoding >= ENCODING_VOP2 ? EFFECT_COMPARE : EFFECT_WRITE;
	case OP_READ_LANE: return EFFECT_READ_LANE;
	case OP_WRITE_LANE: return EFFECT_WRITE_LANE;
	case OP_GET_PC: return EFFECT_GET_PC;
	case OP_CALL: return EFFECT_CALL;
	case OP_BRANCH_IF: return EFFECT_BRANCH_IF;
	case OP_BRANCH: return EFFECT_BRANCH;
	case OP_JUMP: return EFFECT_JUMP;
	case OP_END: return EFFECT_END;
	default: return EFFECT_WRITE;
	}
	/* clang-format on */
}

static void describe_access(const struct instruction *instruction, struct effect *effect)
{
	const struct operand *sources = instruction->sources;
	struct term lanes = term_from(&sources[SOURCE_ADDRESS]), base = { 0 };
	bool is_whole = instruction->access_size % 4 == 0 && instruction->operation != OP_ATOMIC;

	if (instruction->encoding == ENCODING_SCRATCH) {
		effect->form = ACCESS_SCRATCH;
		base = term_from(&sources[SOURCE_BASE]);
	} else if (instruction->encoding == ENCODING_MUBUF) {
		/* A function finds the scratch descriptor in s0 to s3. */
		if (sources[SOURCE_BASE].number || instruction->has_index)
			return;
		effect->form = ACCESS_BUFFER;
		base = term_from(&sources[SOURCE_OFFSET]);
	} else if (instruction->encoding != ENCODING_FLAT) {
		return;
	} else if (sources[SOURCE_BASE].words) {
		lanes = (struct term){ 0 };
	}
	if (instruction->operation == OP_LOAD && !is_whole)
		return;
	effect->kind = instruction->operation == OP_LOAD ? EFFECT_LOAD : EFFECT_STORE;
	if (is_whole)
		effect->data = term_from(&sources[SOURCE_DATA]);
	if (!base.constant && !instruction->scales_offset && !(base.count && lanes.count))
		effect->address = base.count ? base : lanes;
}

static void describe(const struct instruction *instruction, struct effect *effect)
{
	const struct term vectors = term_of(REG_VGPR, REG_COUNT - REG_VGPR);
	const struct opcode *opcode = instruction->opcode;

	if (!opcode) {
		effect->possible[0] =
			instruction->encoding < ENCODING_VOP2 ? term_of(0, REG_STACK) : vectors;
		return;
	}

	bool is_reversed = opcode->flags & REVERSED;

	effect->result = term_from(&instruction->destination);
	effect->other_result = term_from(&instruction->carry_out);
	effect->sources[0] = term_from(&instruction->sources[is_reversed]);
	effect->sources[1] = term_from(&instruction->sources[!is_reversed]);
	effect->offset = instruction->immediate;
	effect->saves_exec = opcode->flags & SAVES_EXEC;
	switch (instruction->operation) {
	case OP_LOAD:
	case OP_STORE:
	case OP_ATOMIC:
		describe_access(instruction, effect);
		return;
	case OP_SWAP:
	case OP_SWAP_ROWS:
		effect->other_result = effect->sources[0];
		return;
	case OP_MOVE_PAIR: /* of the low half of one pair and the high half of the same */
		if (instruction->high_for_low == 2 &&
		    effect->sources[0].reg == effect->sources[1].reg && effect->sources[1].count)
			effect->kind = EFFECT_MOVE;
		return;
	case OP_INDEXING_ON:
		effect->possible[0] = vectors;
		return;
	case OP_SET_VECTOR_BANKS:
		effect->kind = EFFECT_SET_BANKS;
		effect->offset &= 0xff;
		return;
	case OP_SET_REGISTER:
		if (instruction->isa == ISA_GFX1250 && effect->offset % 64 == HARDWARE_MODE &&
		    effect->sources[0].is_constant) {
			effect->kind = EFFECT_SET_BANKS;
			effect->offset = effect->sources[0].constant >> MODE_BANKS_SHIFT & 0xff;
		}
		return;
	case OP_MOVE_TO_INDEXED:
		effect->possible[0] = instruction->encoding < ENCODING_VOP2 ?
					      term_of(effect->result.reg, REG_VCC) :
					      vectors;
		return;
	default:
		effect->kind = data_kind(instruction);
		if (instruction->encoding == ENCODING_VOPD)
			effect->other_result = term_from(&instruction->second.destination);
		else if (opcode->flags & WRITES_EXEC && !effect->saves_exec &&
			 effect->result.reg != REG_EXEC)
			effect->other_result = term_of(REG_EXEC, effect->result.count ?: 2);
	}
}

bool effect_decode(const struct code_target *target, const uint8_t *bytes, size_t size,
		   struct effect *effect)
{
	struct instruction instruction;

	*effect = (struct effect){ 0 };
	if (!instruction_decode(target->family->isa, target->lane_count, bytes, size, &instruction))
		return false;
	effect->size = instruction.size;
	describe(&instruction, effect);
	return true;
}
