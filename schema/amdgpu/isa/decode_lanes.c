/* The extra word with which a vector instruction picks parts of its operands, or other lanes. */
#include "schema/amdgpu/isa/decode.h"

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
void decode_sdwa(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;

	instruction->size = 8;
	decoder->unsupported |= decoder->isa > ISA_GFX10;
	decode_sdwa_source(decoder, 0, field(decoder, 39, 32), field(decoder, 55, 48));
	decode_sdwa_source(decoder, 1, field(decoder, 16, 9), field(decoder, 63, 56));
	if (instruction->encoding == ENCODING_VOPC) {
		if (flag(decoder, 47))
			decode_vector_result(decoder, field(decoder, 46, 40));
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

static bool is_dpp_control(enum gpu_isa isa, unsigned control, bool is_wide)
{
	unsigned group = control >> 4, amount = control & 15;

	if (group == DPP_ROW_BROADCAST >> 4)
		return true;
	if (group == DPP_ROW_XOR >> 4)
		return isa >= ISA_GFX10 && !is_wide;
	if (is_wide || control > (isa < ISA_GFX10 ? DPP_BROADCAST_31 : DPP_HALF_MIRROR))
		return false;
	if (group == DPP_WAVE_SHIFT_LEFT >> 4)
		return amount % 4 == 0 && isa < ISA_GFX10;
	return control < DPP_ROW_SHIFT_LEFT || control >= DPP_MIRROR || amount;
}

void decode_dpp(struct decoder *decoder, unsigned code)
{
	struct instruction *instruction = decoder->instruction;
	const uint8_t *words = decoder->opcode->words;
	uint32_t word = field(decoder, 8 * decoder->base_size + 31, 8 * decoder->base_size);
	bool is_compare = instruction->encoding == ENCODING_VOPC;
	bool is_wide = (words[0] > 1 && !is_compare) || words[1] > 1;

	instruction->size = (uint8_t)(decoder->base_size + 4);
	instruction->sources[0] = vector_operand(decoder, bit_field(word, 7, 0), words[1], false);
	decoder->unsupported |= (is_compare && decoder->isa < ISA_GFX11) ||
				(decoder->base_size > 4 && decoder->isa < ISA_GFX11);
	if (code != CODE_DPP) {
		instruction->dpp = (struct dpp){
			.enabled = true,
			.zero_if_absent = true,
			.reads_inactive = code == CODE_DPP_EIGHT_INACTIVE,
			.row_mask = 15,
			.bank_mask = 15,
			.control = DPP_EIGHT,
			.selectors = word >> 8,
		};
		decoder->unsupported |= is_wide;
		return;
	}
	instruction->dpp = (struct dpp){
		.enabled = true,
		.control = (uint16_t)bit_field(word, 16, 8),
		.reads_inactive = decoder->isa >= ISA_GFX10 && bit_field(word, 18, 18),
		.zero_if_absent = bit_field(word, 19, 19),
		.bank_mask = (uint8_t)bit_field(word, 27, 24),
		.row_mask = (uint8_t)bit_field(word, 31, 28),
	};
	for (unsigned i = 0; i < 2; i++) {
		instruction->sources[i].negate = word >> (20 + 2 * i) & 1;
		instruction->sources[i].absolute = word >> (21 + 2 * i) & 1;
	}
	decoder->unsupported |= !is_dpp_control(decoder->isa, instruction->dpp.control, is_wide);
}
