/* The vector arithmetic encodings. */
#include "schema/amdgpu/isa/decode.h"

enum {
	SHORT_VOPC = 0x3e,
	SHORT_VOP1 = 0x3f,
	/* The long encoding numbers every vector instruction in one range. */
	LONG_FIRST_VOP2 = 0x100,
	LONG_FIRST_VOP3P = 0x380, /* on gfx9 */
	VOP2_COUNT = 0x40,
	VOP1_COUNT = 0x80,
	/* From gfx11 on, a short encoding adds this to name the high half of a register. */
	HIGH_HALF_NUMBER = 0x80,
};

static void move_to_agprs(struct operand *operand)
{
	if (operand->kind == OPERAND_VECTOR)
		operand->number += FIRST_AGPR;
}

void decode_vector_result(struct decoder *decoder, unsigned number)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;
	bool writes_only_exec = opcode->flags & WRITES_EXEC && decoder->isa >= ISA_GFX10;

	if (instruction->encoding == ENCODING_VOPC)
		instruction->destination = scalar_operand(
			decoder, writes_only_exec ? SREG_EXEC : number, decoder->mask_words);
	else if (opcode->operation == OP_READ_LANE || opcode->operation == OP_READ_FIRST_LANE ||
		 opcode->flags & SCALAR_UNIT)
		instruction->destination = scalar_operand(decoder, number, opcode->words[0]);
	else
		instruction->destination = vector_operand(decoder, number, opcode->words[0], false);
}

/* From gfx10 on, a 16-bit result keeps the other half of its register. */
static void write_half(struct operand *destination, bool is_high)
{
	if (destination->kind != OPERAND_VECTOR)
		return;
	destination->part = is_high ? PART_HIGH_HALF : PART_LOW_HALF;
	destination->fill = FILL_PRESERVE;
}

static void read_numbered_half(struct operand *source)
{
	if (source->kind != OPERAND_VECTOR || source->number < HIGH_HALF_NUMBER)
		return;
	source->number -= HIGH_HALF_NUMBER;
	source->part = PART_HIGH_HALF;
}

static void decode_numbered_halves(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *destination = &instruction->destination;
	uint32_t flags = decoder->opcode->flags;

	if (flags & (HALF | FIRST_16))
		read_numbered_half(&instruction->sources[0]);
	if (flags & (HALF | SECOND_16))
		read_numbered_half(&instruction->sources[1]);
	if (flags & (HALF | RESULT_16)) {
		read_numbered_half(destination);
		write_half(destination, destination->part == PART_HIGH_HALF);
	}
}

static bool moves_between_lanes(const struct opcode *opcode)
{
	return opcode->operation >= OP_READ_LANE && opcode->operation < OP_LOAD;
}

void finish_vector_operands(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	const struct opcode *opcode = decoder->opcode;

	if (opcode->flags & ACCUMULATES)
		sources[2] = vector_operand(decoder, instruction->destination.number,
					    opcode->words[0], false);
	if (opcode->flags & TO_AGPRS)
		move_to_agprs(&instruction->destination);
	if (opcode->flags & FROM_AGPRS)
		move_to_agprs(&sources[0]);
	if (opcode->flags & SCALAR_UNIT)
		decoder->unsupported |= sources[0].kind == OPERAND_VECTOR;
	if (opcode->flags & TAKES_MASK)
		decoder->unsupported |= sources[2].kind == OPERAND_VECTOR;
	if (moves_between_lanes(opcode))
		decoder->unsupported |= instruction->dpp.enabled;
	switch (opcode->operation) {
	case OP_WRITE_LANE:
		decoder->unsupported |= sources[0].kind == OPERAND_VECTOR;
		/* fall through */
	case OP_READ_LANE:
		decoder->unsupported |= sources[1].kind == OPERAND_VECTOR;
		break;
	case OP_SWAP:
	case OP_SWAP_ROWS:
	case OP_PERMUTE_ROWS:
	case OP_MOVE_FROM_INDEXED:
		decoder->unsupported |= sources[0].kind != OPERAND_VECTOR;
		break;
	default:
		break;
	}
}

static void decode_short_sources(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	const struct opcode *opcode = decoder->opcode;
	unsigned first = field(decoder, 8, 0);
	bool has_literal = opcode->flags & (LITERAL_SECOND | LITERAL_THIRD);

	sources[1] = vector_operand(decoder, field(decoder, 16, 9), opcode->words[2], false);
	if (first == CODE_SDWA) {
		decoder->unsupported |= has_literal || moves_between_lanes(opcode);
		decode_sdwa(decoder);
	} else if (is_dpp_code(decoder, first)) {
		decoder->unsupported |= has_literal;
		decode_dpp(decoder, first);
	} else {
		sources[0] = source_operand(decoder, first, opcode->words[1]);
	}
	if (decoder->isa >= ISA_GFX11)
		decode_numbered_halves(decoder);
	add_implied_literal(decoder);
}

void decode_vector_short(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	unsigned code = field(decoder, 30, 25);

	if (code == SHORT_VOPC)
		decode_opcode(decoder, ENCODING_VOPC, field(decoder, 24, 17), 4);
	else if (code == SHORT_VOP1)
		decode_opcode(decoder, ENCODING_VOP1, field(decoder, 16, 9), 4);
	else
		decode_opcode(decoder, ENCODING_VOP2, code, 4);
	decode_vector_result(decoder, code == SHORT_VOPC ? SREG_VCC : field(decoder, 24, 17));
	decode_short_sources(decoder);
	if (decoder->opcode->flags & CARRIES)
		instruction->carry_out = scalar_operand(decoder, SREG_VCC, decoder->mask_words);
	if (decoder->opcode->flags & TAKES_MASK)
		instruction->sources[2] = scalar_operand(decoder, SREG_VCC, decoder->mask_words);
	finish_vector_operands(decoder);
}

static unsigned long_source_code(const struct decoder *decoder, unsigned index)
{
	return field(decoder, 40 + 9 * index, 32 + 9 * index);
}

static void decode_long_operands(struct decoder *decoder)
{
	const struct opcode *opcode = decoder->opcode;

	decode_vector_result(decoder, field(decoder, 7, 0));
	for (unsigned i = 0; i < 3; i++) {
		unsigned words = i == 2 && opcode->flags & TAKES_MASK ? decoder->mask_words :
									opcode->words[i + 1];
		unsigned code = long_source_code(decoder, i);

		if (i == 0 && is_dpp_code(decoder, code) && decoder->isa >= ISA_GFX11)
			decode_dpp(decoder, code);
		else
			decoder->instruction->sources[i] = source_operand(decoder, code, words);
	}
}

static void decode_half_picks(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;
	unsigned picks = field(decoder, 14, 11);
	bool always_picks = decoder->isa >= ISA_GFX10 && opcode->flags & (HALF | FIRST_16);

	if (opcode->operation == OP_PERMUTE_ROWS) {
		instruction->dpp.reads_inactive = picks & 1;
		instruction->dpp.zero_if_absent = picks & 2;
		return;
	}
	/* From gfx11 on, the shift count of v_alignbit and v_alignbyte is half a register. */
	if (decoder->isa >= ISA_GFX11 &&
	    (opcode->operation == OP_ALIGN_BITS || opcode->operation == OP_ALIGN_BYTES) &&
	    picks == 4) {
		instruction->sources[2].part = PART_HIGH_HALF;
		return;
	}
	if (!(opcode->flags & PICKS_HALVES) && !always_picks) {
		decoder->unsupported |= picks && opcode->operation != OP_UNKNOWN &&
					opcode->operation != OP_SWAP_ROWS;
		return;
	}
	for (unsigned i = 0; i < (opcode->flags & HALF ? 3 : 2); i++)
		if (picks >> i & 1)
			instruction->sources[i].part = PART_HIGH_HALF;
	if (opcode->flags & HALF)
		write_half(&instruction->destination, picks & 8);
}

static void decode_long_modifiers(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	bool carries = decoder->opcode->flags & CARRIES;
	unsigned negate = field(decoder, 63, 61), scale = field(decoder, 60, 59);
	unsigned absolute = carries ? 0 : field(decoder, 10, 8);

	instruction->clamp = flag(decoder, 15);
	if (carries)
		instruction->carry_out =
			scalar_operand(decoder, field(decoder, 14, 8), decoder->mask_words);
	else
		decode_half_picks(decoder);
	if (decoder->opcode->operation == OP_TRUTH_TABLE) {
		instruction->immediate = (int32_t)(scale << 6 | absolute << 3 | negate);
		return;
	}
	instruction->output_scale = (uint8_t)scale;
	for (unsigned i = 0; i < 3; i++) {
		instruction->sources[i].negate = negate >> i & 1;
		instruction->sources[i].absolute = absolute >> i & 1;
	}
}

/* Widths are listed for wave32. With twice the lanes, gfx11 halves the accumulator, and gfx12
 * every matrix. */
static unsigned matrix_words(const struct decoder *decoder, unsigned operand)
{
	unsigned words = decoder->opcode->words[operand];
	bool is_halved =
		decoder->mask_words == 2 && decoder->isa >= (operand % 3 ? ISA_GFX12 : ISA_GFX11);

	return is_halved ? (words + 1) / 2 : words;
}

static unsigned matrix_source_words(const struct decoder *decoder, unsigned index)
{
	unsigned format = index ? field(decoder, 63, 61) : field(decoder, 10, 8);

	if (index == 2 || !(decoder->opcode->flags & MIXED_FORMATS))
		return matrix_words(decoder, index + 1);
	/* Elements of 8, 6 or 4 bits take that many registers. */
	return format < 2 ? 8 : format < 4 ? 6 : 4;
}

static void decode_matrix(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;

	instruction->destination =
		vector_operand(decoder, field(decoder, 7, 0), matrix_words(decoder, 0), false);
	for (unsigned i = 0; i < 3; i++) {
		sources[i] = source_operand(decoder, long_source_code(decoder, i),
					    matrix_source_words(decoder, i));
		if (i < 2 && flag(decoder, 59 + i) && decoder->isa < ISA_GFX10)
			move_to_agprs(&sources[i]);
	}
	if (decoder->isa >= ISA_GFX10 || (!flag(decoder, 15) && decoder->isa != ISA_GFX908))
		return;
	move_to_agprs(&instruction->destination);
	/* A sparse product's third source is an index, not the accumulator. */
	if (sources[2].words > 1)
		move_to_agprs(&sources[2]);
}

static void decode_packed(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;

	decode_long_operands(decoder);
	finish_vector_operands(decoder);
	if (opcode->operation != OP_UNKNOWN && !(opcode->flags & (FROM_AGPRS | TO_AGPRS))) {
		instruction->clamp = flag(decoder, 15);
		instruction->high_for_low = (uint8_t)field(decoder, 13, 11);
		instruction->high_for_high =
			(uint8_t)(field(decoder, 60, 59) | field(decoder, 14, 14) << 2);
		decoder->unsupported |= field(decoder, 63, 61) || field(decoder, 10, 8);
		if (!(opcode->flags & PACKED))
			decoder->unsupported |=
				instruction->high_for_low || instruction->high_for_high != 7;
	}
}

/* A scaled matrix product is encoded as a load of its scales, and then the product. */
static bool is_scaled_product(const struct decoder *decoder)
{
	unsigned code = field(decoder, 22, 16);
	bool loads_scales = decoder->isa == ISA_GFX950 ?
				    code == 0x2c :
				    decoder->isa == ISA_GFX1250 && !flag(decoder, 23) &&
					    (code == 0x35 || code == 0x3a);

	return loads_scales && field(decoder, 95, 88) == field(decoder, 31, 24);
}

void decode_vop3p(struct decoder *decoder)
{
	/* The scales matter only to a result that is not computed. */
	if (is_scaled_product(decoder)) {
		decoder->bits[0] = decoder->bits[1];
		decoder->instruction->size = 16;
	}
	decode_opcode(decoder, ENCODING_VOP3P,
		      field(decoder, decoder->isa == ISA_GFX1250 ? 23 : 22, 16), 8);
	if (decoder->opcode->flags & MATRIX)
		decode_matrix(decoder);
	else
		decode_packed(decoder);
}

void decode_vector_long(struct decoder *decoder)
{
	unsigned code = field(decoder, 25, 16),
		 first_vop1 = decoder->isa < ISA_GFX10 ? 0x140 : 0x180;

	if (code >= LONG_FIRST_VOP3P && decoder->isa < ISA_GFX10) {
		decode_vop3p(decoder);
		return;
	}
	if (code < LONG_FIRST_VOP2)
		decode_opcode(decoder, ENCODING_VOPC, code, 8);
	else if (code - LONG_FIRST_VOP2 < VOP2_COUNT)
		decode_opcode(decoder, ENCODING_VOP2, code - LONG_FIRST_VOP2, 8);
	else if (code - first_vop1 < VOP1_COUNT)
		decode_opcode(decoder, ENCODING_VOP1, code - first_vop1, 8);
	else
		decode_opcode(decoder, ENCODING_VOP3, code, 8);
	decoder->unsupported |= (decoder->opcode->flags & (LITERAL_SECOND | LITERAL_THIRD)) != 0;
	decode_long_operands(decoder);
	decode_long_modifiers(decoder);
	finish_vector_operands(decoder);
}
