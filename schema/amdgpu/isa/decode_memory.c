/* The memory encodings. */
#include "schema/amdgpu/isa/decode.h"

enum { NO_SCALAR_BASE = 0x7f };

/* An atomic returns the old value only when asked. */
static unsigned result_words(const struct opcode *opcode, bool returns)
{
	return opcode->operation == OP_ATOMIC && !returns ? 0 : opcode->words[0];
}

static void describe_access(struct decoder *decoder, unsigned atomic_words, bool bypasses_cache)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;
	bool is_atomic = opcode->operation == OP_ATOMIC;
	struct operand *data = opcode->operation == OP_STORE ? &instruction->sources[SOURCE_DATA] :
							       &instruction->destination;

	instruction->access_size = is_atomic ? (uint8_t)(4 * atomic_words) : opcode->detail;
	instruction->coherent = is_atomic || bypasses_cache;
	if (opcode->flags & (LOW_HALF | HIGH_HALF)) {
		data->part = opcode->flags & LOW_HALF ? PART_LOW_HALF : PART_HIGH_HALF;
		data->fill = opcode->operation == OP_STORE ? FILL_ZEROS : FILL_PRESERVE;
	}
}

void decode_smem(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	unsigned data = field(decoder, 12, 6);
	bool glc = flag(decoder, 16), has_immediate = flag(decoder, 17);

	decode_opcode(decoder, ENCODING_SMEM, field(decoder, 25, 18));
	const struct opcode *opcode = decoder->opcode;
	bool is_buffer = opcode->flags & BUFFER;

	instruction->destination = scalar_operand(decoder, data, result_words(opcode, glc));
	if (opcode->operation == OP_CLOCK || opcode->operation == OP_NOTHING)
		return;
	sources[SOURCE_DATA] = scalar_operand(decoder, data, opcode->words[1]);
	sources[SOURCE_BASE] = scalar_operand(decoder, 2 * field(decoder, 5, 0), is_buffer ? 4 : 2);
	if (flag(decoder, 14))
		sources[SOURCE_OFFSET] = scalar_operand(decoder, field(decoder, 63, 57), 1);
	else if (!has_immediate)
		sources[SOURCE_OFFSET] = scalar_operand(decoder, field(decoder, 38, 32), 1);
	if (has_immediate)
		instruction->immediate = (int32_t)sign_extend(field(decoder, 52, 32), 21);
	describe_access(decoder, opcode->words[0], glc);
}

void decode_ds(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	bool agprs = flag(decoder, 25);

	decode_opcode(decoder, ENCODING_DS, field(decoder, 24, 17));
	const uint8_t *words = decoder->opcode->words;

	if (decoder->opcode->operation == OP_NOTHING)
		return;
	decoder->unsupported |= flag(decoder, 16); /* the global data share */
	instruction->immediate = (int32_t)field(decoder, 15, 0);
	instruction->destination = vector_operand(decoder, field(decoder, 63, 56), words[0], agprs);
	sources[SOURCE_ADDRESS] = vector_operand(decoder, field(decoder, 39, 32), 1, false);
	sources[SOURCE_DATA] = vector_operand(decoder, field(decoder, 47, 40), words[1], agprs);
	sources[SOURCE_SECOND_DATA] =
		vector_operand(decoder, field(decoder, 55, 48), words[2], agprs);
	describe_access(decoder, words[1], true);
}

static void decode_flat_address(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	unsigned base = field(decoder, 54, 48), base_words = 0, address_words = 2;
	bool has_base = base != NO_SCALAR_BASE, extra_bit = flag(decoder, 13);

	instruction->immediate = (int32_t)sign_extend(field(decoder, 12, 0), 13);
	if (instruction->encoding == ENCODING_FLAT) {
		decoder->unsupported |= instruction->immediate < 0;
	} else if (instruction->encoding == ENCODING_GLOBAL) {
		base_words = has_base ? 2 : 0;
		address_words = has_base ? 1 : 2;
	} else {
		base_words = has_base;
		address_words = decoder->isa == ISA_GFX90A ? !has_base : extra_bit;
	}
	if (decoder->isa == ISA_GFX90A)
		instruction->to_lds = extra_bit;
	instruction->sources[SOURCE_BASE] = scalar_operand(decoder, base, base_words);
	instruction->sources[SOURCE_ADDRESS] =
		vector_operand(decoder, field(decoder, 39, 32), address_words, false);
}

static void check_load_to_lds(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	unsigned size = instruction->access_size;

	if (!instruction->to_lds)
		return;
	instruction->destination = (struct operand){ .kind = OPERAND_NONE };
	decoder->unsupported |= decoder->opcode->operation != OP_LOAD ||
				instruction->encoding == ENCODING_FLAT ||
				!(size == 4 || (size == 16 && decoder->isa == ISA_GFX950));
}

void decode_flat(struct decoder *decoder)
{
	static const enum encoding segments[] = { ENCODING_FLAT, ENCODING_SCRATCH, ENCODING_GLOBAL,
						  ENCODING_TYPED };
	struct instruction *instruction = decoder->instruction;
	bool glc = flag(decoder, 16), agprs = flag(decoder, 55);

	decode_opcode(decoder, segments[field(decoder, 15, 14)], field(decoder, 24, 18));
	const struct opcode *opcode = decoder->opcode;

	instruction->to_lds = opcode->flags & TO_LDS;
	decode_flat_address(decoder);
	instruction->destination =
		vector_operand(decoder, field(decoder, 63, 56), result_words(opcode, glc), agprs);
	instruction->sources[SOURCE_DATA] =
		vector_operand(decoder, field(decoder, 47, 40), opcode->words[1], agprs);
	describe_access(decoder, opcode->words[0], glc || flag(decoder, 25));
	check_load_to_lds(decoder);
}

void decode_mubuf(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	unsigned data = field(decoder, 47, 40);
	bool glc = flag(decoder, 14), agprs = flag(decoder, 55);

	decode_opcode(decoder, ENCODING_MUBUF, field(decoder, 24, 18));
	const struct opcode *opcode = decoder->opcode;

	if (opcode->operation == OP_NOTHING)
		return;
	instruction->immediate = (int32_t)field(decoder, 11, 0);
	instruction->has_offset = flag(decoder, 12);
	instruction->has_index = flag(decoder, 13);
	instruction->to_lds = flag(decoder, 16);
	instruction->destination = vector_operand(decoder, data, result_words(opcode, glc), agprs);
	sources[SOURCE_ADDRESS] =
		vector_operand(decoder, field(decoder, 39, 32),
			       field(decoder, 12, 12) + field(decoder, 13, 13), false);
	sources[SOURCE_DATA] = vector_operand(decoder, data, opcode->words[1], agprs);
	sources[SOURCE_BASE] = scalar_operand(decoder, 4 * field(decoder, 52, 48), 4);
	sources[SOURCE_OFFSET] = source_operand(decoder, field(decoder, 63, 56), 1);
	describe_access(decoder, opcode->words[0], glc || flag(decoder, 15));
	check_load_to_lds(decoder);
}
