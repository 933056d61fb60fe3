/* Dual issue: two vector operations in one instruction, in wave32 from gfx11 on. */
#include "schema/amdgpu/isa/decode.h"

/* The fields of one operation of a dual-issue instruction. */
struct dual_fields {
	unsigned code, destination, sources[3], negate;
};

static void decode_dual_operation(struct decoder *decoder, struct dual_fields fields, bool is_long)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;

	decode_opcode(decoder, ENCODING_VOPD, fields.code, is_long ? 12 : 8);
	const struct opcode *opcode = decoder->opcode;

	decode_vector_result(decoder, fields.destination);
	sources[0] = source_operand(decoder, fields.sources[0], opcode->words[1]);
	sources[1] = vector_operand(decoder, fields.sources[1], opcode->words[2], false);
	sources[2] = opcode->flags & TAKES_MASK ?
			     source_operand(decoder, is_long ? fields.sources[2] : SREG_VCC, 1) :
			     vector_operand(decoder, fields.sources[2], opcode->words[3], false);
	for (unsigned i = 0; i < 3; i++)
		sources[i].negate = fields.negate >> i & 1;
	instruction->immediate =
		opcode->operation == OP_TRUTH_TABLE ? (int32_t)fields.sources[2] : 0;
	add_implied_literal(decoder);
	finish_vector_operands(decoder);
	decoder->unsupported |= !instruction->opcode || decoder->mask_words != 1;
}

static struct dual_fields read_dual_fields(const struct decoder *decoder, bool is_long,
					   bool is_second)
{
	/* clang-format off */
	if (is_long && is_second)
		return (struct dual_fields){ field(decoder, 17, 12), field(decoder, 95, 88),
			{ field(decoder, 40, 32), field(decoder, 79, 72), field(decoder, 87, 80) },
			field(decoder, 46, 44) };
	if (is_long)
		return (struct dual_fields){ field(decoder, 23, 18), field(decoder, 71, 64),
			{ field(decoder, 8, 0), field(decoder, 55, 48), field(decoder, 63, 56) },
			field(decoder, 43, 41) };
	/* Of the two destinations, one is odd and one even. */
	if (is_second)
		return (struct dual_fields){ field(decoder, 21, 17),
			field(decoder, 55, 49) << 1 | !flag(decoder, 56),
			{ field(decoder, 40, 32), field(decoder, 48, 41) }, 0 };
	return (struct dual_fields){ field(decoder, 25, 22), field(decoder, 63, 56),
		{ field(decoder, 8, 0), field(decoder, 16, 9) }, 0 };
	/* clang-format on */
}

void decode_dual(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	bool is_long = flag(decoder, 26);

	decode_dual_operation(decoder, read_dual_fields(decoder, is_long, true), is_long);
	instruction->second =
		(struct second_operation){ .opcode = instruction->opcode,
					   .name = instruction->name,
					   .destination = instruction->destination,
					   .truth_table = (uint8_t)instruction->immediate };
	memcpy(instruction->second.sources, instruction->sources,
	       sizeof(instruction->second.sources));
	decode_dual_operation(decoder, read_dual_fields(decoder, is_long, false), is_long);
}
