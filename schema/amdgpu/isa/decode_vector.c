/* The vector arithmetic encodings. */
#include "schema/amdgpu/isa/decode.h"

enum {
	SHORT_VOPC = 0x3e,
	SHORT_VOP1 = 0x3f,
	/* The long encoding numbers every vector instruction in one range. */
	LONG_FIRST_VOP2 = 0x100,
	LONG_FIRST_VOP1 = 0x140,
	LONG_FIRST_VOP3 = 0x1c0,
	LONG_FIRST_VOP3P = 0x380,
	VOP1_AGPR_MOVE = 0x52,
	VOP3P_LOAD_SCALE = 0x2c,
	VOP3P_MIXED_FORMATS_16 = 0x2d,
	VOP3P_MIXED_FORMATS_32 = 0x2e,
	VOP3P_AGPR_READ = 0x58,
	VOP3P_AGPR_WRITE = 0x59,
};

static void move_to_agprs(struct operand *operand)
{
	if (operand->kind == OPERAND_VECTOR)
		operand->number += FIRST_AGPR;
}

static void decode_destination(struct decoder *decoder, unsigned number)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;

	if (instruction->encoding == ENCODING_VOPC || opcode->operation == OP_READ_LANE ||
	    opcode->operation == OP_READ_FIRST_LANE)
		instruction->destination = scalar_operand(decoder, number, opcode->words[0]);
	else
		instruction->destination = vector_operand(decoder, number, opcode->words[0], false);
}

/* What is the same in the short and long forms, once their fields are read. */
static void finish_operands(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	const struct opcode *opcode = decoder->opcode;

	if (opcode->flags & ACCUMULATES)
		sources[2] = vector_operand(decoder, instruction->destination.number,
					    opcode->words[0], false);
	if (instruction->encoding == ENCODING_VOP1 && opcode->code == VOP1_AGPR_MOVE) {
		move_to_agprs(&instruction->destination);
		move_to_agprs(&sources[0]);
	}
	if (opcode->flags & TAKES_MASK)
		decoder->unsupported |= sources[2].kind == OPERAND_VECTOR;
	switch (opcode->operation) {
	case OP_WRITE_LANE:
		decoder->unsupported |= sources[0].kind == OPERAND_VECTOR;
		/* fall through */
	case OP_READ_LANE:
		decoder->unsupported |= sources[1].kind == OPERAND_VECTOR;
		break;
	case OP_SWAP:
	case OP_SWAP_ROWS:
		decoder->unsupported |= sources[0].kind != OPERAND_VECTOR;
		break;
	default:
		break;
	}
}

static uint8_t sdwa_part(struct decoder *decoder, unsigned select)
{
	enum { SELECT_WHOLE = 6 };

	decoder->unsupported |= select > SELECT_WHOLE;
	return (uint8_t)(select >= SELECT_WHOLE ? PART_WHOLE : PART_BYTE_0 + select);
}

/* MODIFIERS is the byte that describes this source. */
static void decode_sdwa_source(struct decoder *decoder, unsigned index, unsigned number,
			       unsigned modifiers)
{
	struct operand *source = &decoder->instruction->sources[index];
	unsigned words = decoder->opcode->words[index + 1];

	if (!words)
		return;
	decoder->unsupported |= words > 1 || (modifiers & 0x80 && number == CODE_LITERAL);
	*source = source_operand(decoder, modifiers & 0x80 ? number : CODE_FIRST_VGPR + number, 1);
	source->part = sdwa_part(decoder, modifiers & 7);
	source->fill = modifiers & 0x08 ? FILL_SIGN : FILL_ZEROS;
	source->negate = modifiers & 0x10;
	source->absolute = modifiers & 0x20;
}

/* Sub-dword addressing: a second word picks bytes or halves of the operands. */
static void decode_sdwa(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;

	decode_sdwa_source(decoder, 0, field(decoder, 39, 32), field(decoder, 55, 48));
	decode_sdwa_source(decoder, 1, field(decoder, 16, 9), field(decoder, 63, 56));
	if (instruction->encoding == ENCODING_VOPC) {
		if (flag(decoder, 47))
			decode_destination(decoder, field(decoder, 46, 40));
		return;
	}
	instruction->destination.part = sdwa_part(decoder, field(decoder, 42, 40));
	instruction->destination.fill = (uint8_t)field(decoder, 44, 43);
	instruction->clamp = flag(decoder, 45);
	instruction->output_scale = (uint8_t)field(decoder, 47, 46);
	decoder->unsupported |=
		instruction->destination.fill > FILL_PRESERVE ||
		(instruction->destination.words > 1 && decoder->opcode->operation != OP_UNKNOWN);
}

static bool is_dpp_control(unsigned control, bool is_wide)
{
	unsigned group = control >> 4, amount = control & 15;

	if (group == DPP_ROW_BROADCAST >> 4)
		return true;
	if (is_wide || control > DPP_BROADCAST_31)
		return false;
	if (group == DPP_WAVE_SHIFT_LEFT >> 4)
		return amount % 4 == 0;
	return control < DPP_ROW_SHIFT_LEFT || control >= DPP_MIRROR || amount;
}

static void decode_dpp(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;

	instruction->sources[0] =
		vector_operand(decoder, field(decoder, 39, 32), decoder->opcode->words[1], false);
	instruction->dpp = (struct dpp){
		.enabled = true,
		.control = (uint16_t)field(decoder, 48, 40),
		.zero_if_absent = flag(decoder, 51),
		.bank_mask = (uint8_t)field(decoder, 59, 56),
		.row_mask = (uint8_t)field(decoder, 63, 60),
	};
	for (unsigned i = 0; i < 2; i++) {
		instruction->sources[i].negate = flag(decoder, 52 + 2 * i);
		instruction->sources[i].absolute = flag(decoder, 53 + 2 * i);
	}
	bool is_wide = decoder->opcode->words[0] > 1 || decoder->opcode->words[1] > 1;

	decoder->unsupported |= instruction->encoding == ENCODING_VOPC ||
				!is_dpp_control(instruction->dpp.control, is_wide);
}

static void decode_short_sources(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	const struct opcode *opcode = decoder->opcode;
	unsigned first = field(decoder, 8, 0);
	bool has_literal = opcode->flags & (LITERAL_SECOND | LITERAL_THIRD);

	if (opcode->operation == OP_NOTHING)
		return;
	sources[1] = vector_operand(decoder, field(decoder, 16, 9), opcode->words[2], false);
	if (first == CODE_SDWA || first == CODE_DPP) {
		instruction->size = 8;
		decoder->unsupported |= has_literal || (opcode->operation >= OP_READ_LANE &&
							opcode->operation <= OP_SWAP_ROWS);
		(first == CODE_SDWA ? decode_sdwa : decode_dpp)(decoder);
	} else {
		sources[0] = source_operand(decoder, first, opcode->words[1]);
	}
	if (has_literal)
		sources[2] = source_operand(decoder, CODE_LITERAL, 1);
	if (opcode->flags & LITERAL_SECOND) {
		struct operand literal = sources[2];

		sources[2] = sources[1];
		sources[1] = literal;
	}
}

void decode_vector_short(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	unsigned code = field(decoder, 30, 25);

	if (code == SHORT_VOPC)
		decode_opcode(decoder, ENCODING_VOPC, field(decoder, 24, 17));
	else if (code == SHORT_VOP1)
		decode_opcode(decoder, ENCODING_VOP1, field(decoder, 16, 9));
	else
		decode_opcode(decoder, ENCODING_VOP2, code);
	decode_destination(decoder, code == SHORT_VOPC ? SREG_VCC : field(decoder, 24, 17));
	decode_short_sources(decoder);
	if (decoder->opcode->flags & CARRIES)
		instruction->carry_out = scalar_operand(decoder, SREG_VCC, 2);
	if (decoder->opcode->flags & TAKES_MASK)
		instruction->sources[2] = scalar_operand(decoder, SREG_VCC, 2);
	finish_operands(decoder);
}

static unsigned long_source_code(const struct decoder *decoder, unsigned index)
{
	return field(decoder, 40 + 9 * index, 32 + 9 * index);
}

static void decode_long_operands(struct decoder *decoder)
{
	const struct opcode *opcode = decoder->opcode;

	decode_destination(decoder, field(decoder, 7, 0));
	for (unsigned i = 0; i < 3; i++) {
		unsigned words = i == 2 && opcode->flags & TAKES_MASK ? 2 : opcode->words[i + 1];

		decoder->unsupported |= words && long_source_code(decoder, i) == CODE_LITERAL;
		decoder->instruction->sources[i] =
			source_operand(decoder, long_source_code(decoder, i), words);
	}
}

static void decode_half_picks(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;
	unsigned picks = field(decoder, 14, 11);

	if (!(opcode->flags & PICKS_HALVES)) {
		decoder->unsupported |= picks && opcode->operation != OP_UNKNOWN &&
					opcode->operation != OP_SWAP_ROWS;
		return;
	}
	for (unsigned i = 0; i < (opcode->flags & HALF ? 3 : 2); i++)
		if (picks >> i & 1)
			instruction->sources[i].part = PART_HIGH_HALF;
	if (opcode->flags & HALF) {
		instruction->destination.part = picks & 8 ? PART_HIGH_HALF : PART_LOW_HALF;
		instruction->destination.fill = FILL_PRESERVE;
	}
}

static void decode_long_modifiers(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	bool carries = decoder->opcode->flags & CARRIES;
	unsigned negate = field(decoder, 63, 61), scale = field(decoder, 60, 59);
	unsigned absolute = carries ? 0 : field(decoder, 10, 8);

	instruction->clamp = flag(decoder, 15);
	if (carries)
		instruction->carry_out = scalar_operand(decoder, field(decoder, 14, 8), 2);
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

static bool has_mixed_formats(unsigned code)
{
	return code == VOP3P_MIXED_FORMATS_16 || code == VOP3P_MIXED_FORMATS_32;
}

static unsigned matrix_source_words(const struct decoder *decoder, unsigned index)
{
	unsigned format = index ? field(decoder, 63, 61) : field(decoder, 10, 8);

	if (index == 2 || !has_mixed_formats(decoder->opcode->code))
		return decoder->opcode->words[index + 1];
	/* A word for each bit of an element. */
	return format < 2 ? 8 : format < 4 ? 6 : 4;
}

static void decode_matrix(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;

	decode_destination(decoder, field(decoder, 7, 0));
	for (unsigned i = 0; i < 3; i++) {
		sources[i] = source_operand(decoder, long_source_code(decoder, i),
					    matrix_source_words(decoder, i));
		if (i < 2 && flag(decoder, 59 + i))
			move_to_agprs(&sources[i]);
	}
	if (!flag(decoder, 15))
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
	if (opcode->code == VOP3P_AGPR_READ) {
		move_to_agprs(&instruction->sources[0]);
	} else if (opcode->code == VOP3P_AGPR_WRITE) {
		move_to_agprs(&instruction->destination);
	} else if (opcode->operation != OP_UNKNOWN) {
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

/* Scales and the matrix product that follows them are one instruction. */
static bool is_scaled_product(const struct decoder *decoder)
{
	return decoder->isa == ISA_GFX950 && field(decoder, 22, 16) == VOP3P_LOAD_SCALE &&
	       bit_field(decoder->bits[1], 31, 23) == field(decoder, 31, 23) &&
	       has_mixed_formats(bit_field(decoder->bits[1], 22, 16));
}

static void decode_vop3p(struct decoder *decoder)
{
	bool is_scaled = is_scaled_product(decoder);

	/* The scales matter only to a result that is not computed. */
	if (is_scaled)
		decoder->bits[0] = decoder->bits[1];
	decode_opcode(decoder, ENCODING_VOP3P, field(decoder, 22, 16));
	if (decoder->opcode->flags & MATRIX)
		decode_matrix(decoder);
	else
		decode_packed(decoder);
	if (is_scaled)
		decoder->instruction->size = 16;
}

void decode_vector_long(struct decoder *decoder)
{
	unsigned code = field(decoder, 25, 16);

	if (code >= LONG_FIRST_VOP3P) {
		decode_vop3p(decoder);
		return;
	}
	if (code >= LONG_FIRST_VOP3)
		decode_opcode(decoder, ENCODING_VOP3, code);
	else if (code >= LONG_FIRST_VOP1)
		decode_opcode(decoder, ENCODING_VOP1, code - LONG_FIRST_VOP1);
	else if (code >= LONG_FIRST_VOP2)
		decode_opcode(decoder, ENCODING_VOP2, code - LONG_FIRST_VOP2);
	else
		decode_opcode(decoder, ENCODING_VOPC, code);
	decoder->instruction->size = 8;
	decoder->unsupported |= (decoder->opcode->flags & (LITERAL_SECOND | LITERAL_THIRD)) != 0;
	decode_long_operands(decoder);
	decode_long_modifiers(decoder);
	finish_operands(decoder);
}
