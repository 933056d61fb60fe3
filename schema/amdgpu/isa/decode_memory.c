/* The memory encodings. */
#include "schema/amdgpu/isa/decode.h"

enum { NO_SCALAR_BASE = 0x7f };

/* A field's bits. All zeros means that the encoding lacks the field, which then reads as 0. */
struct bits {
	uint8_t high, low;
};

/* Where one memory encoding keeps each field, in one generation. */
struct memory_format {
	uint8_t size;
	struct bits code, offset, address, data, result, base;
	/* `bypass` and `more_bypass` send an access past the nearest cache: glc, sc0 and sc1, or a
	 * scope wider than the compute unit. `returns` has an atomic give the old value. */
	struct bits bypass, more_bypass, returns, scale;
	struct bits agprs, to_lds;
	struct bits segment, uses_address;			  /* flat, scratch and global */
	struct bits has_offset, has_index, scalar_offset, status; /* buffers */
};

/* clang-format off */
#define BIT(number) { number, number }

static const struct memory_format scalar_formats[] = {
	[GFX9] = { 8, .code = { 25, 18 }, .offset = { 52, 32 }, .bypass = BIT(16), .returns = BIT(16) },
	[GFX10] = { 8, .code = { 25, 18 }, .offset = { 52, 32 }, .bypass = BIT(16), .returns = BIT(16) },
	[GFX11] = { 8, .code = { 25, 18 }, .offset = { 52, 32 }, .bypass = BIT(14) },
	[GFX12] = { 8, .code = { 18, 13 }, .offset = { 55, 32 }, .bypass = { 22, 21 }, .scale = BIT(56) },
};

#define OLD_FLAT 8, .code = { 24, 18 }, .address = { 39, 32 }, .data = { 47, 40 }, \
	.base = { 54, 48 }, .result = { 63, 56 }

static const struct memory_format flat_formats[] = {
	[GFX9] = { OLD_FLAT, .offset = { 12, 0 }, .segment = { 15, 14 }, .bypass = BIT(16),
		   .returns = BIT(16), .more_bypass = BIT(25), .agprs = BIT(55),
		   .to_lds = BIT(13), .uses_address = BIT(13) }, /* the latter from gfx942 on */
	[GFX10] = { OLD_FLAT, .offset = { 11, 0 }, .segment = { 15, 14 }, .bypass = BIT(16),
		    .returns = BIT(16), .to_lds = BIT(13) },
	[GFX11] = { OLD_FLAT, .offset = { 12, 0 }, .segment = { 17, 16 }, .bypass = BIT(14),
		    .returns = BIT(14), .uses_address = BIT(55) },
	[GFX12] = { 12, .code = { 21, 14 }, .address = { 71, 64 }, .data = { 62, 55 },
		    .base = { 6, 0 }, .result = { 39, 32 }, .offset = { 95, 72 },
		    .segment = { 25, 24 }, .bypass = { 51, 50 }, .returns = BIT(52),
		    .scale = BIT(48), .uses_address = BIT(49) },
};

#define OLD_BUFFER 8, .offset = { 11, 0 }, .address = { 39, 32 }, .data = { 47, 40 }, \
	.base = { 52, 48 }, .scalar_offset = { 63, 56 }, .bypass = BIT(14), .returns = BIT(14)

static const struct memory_format buffer_formats[] = {
	[GFX9] = { OLD_BUFFER, .code = { 24, 18 }, .has_offset = BIT(12), .has_index = BIT(13),
		   .more_bypass = BIT(15), .to_lds = BIT(16), .agprs = BIT(55) },
	[GFX10] = { OLD_BUFFER, .code = { 25, 18 }, .has_offset = BIT(12), .has_index = BIT(13),
		    .to_lds = BIT(16), .status = BIT(55) },
	[GFX11] = { OLD_BUFFER, .code = { 25, 18 }, .has_offset = BIT(54), .has_index = BIT(55),
		    .status = BIT(53) },
	[GFX12] = { 12, .code = { 21, 14 }, .offset = { 95, 72 }, .address = { 71, 64 },
		    .data = { 39, 32 }, .base = { 47, 43 }, .scalar_offset = { 6, 0 },
		    .bypass = { 51, 50 }, .returns = BIT(52), .has_offset = BIT(62),
		    .has_index = BIT(63), .status = BIT(22) },
};
/* clang-format on */

static enum gpu_generation generation_of(const struct decoder *decoder)
{
	return decoder->isa < ISA_GFX10 ? GFX9 : MIN(GFX10 + (decoder->isa - ISA_GFX10), GFX12);
}

static uint32_t read_bits(const struct decoder *decoder, struct bits bits)
{
	return bits.high ? field(decoder, bits.high, bits.low) : 0;
}

static int32_t read_signed(const struct decoder *decoder, struct bits bits)
{
	return (int32_t)sign_extend(read_bits(decoder, bits), bits.high - bits.low + 1U);
}

static bool bypasses_cache(const struct decoder *decoder, const struct memory_format *format)
{
	return read_bits(decoder, format->bypass) || read_bits(decoder, format->more_bypass);
}

/* An atomic returns the old value only when asked. */
static unsigned result_words(const struct opcode *opcode, bool returns)
{
	return opcode->operation == OP_ATOMIC && !returns ? 0 : opcode->words[0];
}

static void describe_access(struct decoder *decoder, unsigned atomic_words, bool bypasses)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;
	bool is_atomic = opcode->operation == OP_ATOMIC;
	struct operand *data = opcode->operation == OP_STORE ? &instruction->sources[SOURCE_DATA] :
							       &instruction->destination;

	instruction->access_size = is_atomic ? (uint8_t)(4 * atomic_words) : opcode->detail;
	instruction->coherent = is_atomic || bypasses;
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
	const struct memory_format *format = &scalar_formats[generation_of(decoder)];
	bool is_gfx9 = decoder->isa < ISA_GFX10, has_immediate = !is_gfx9 || flag(decoder, 17);

	decode_opcode(decoder, ENCODING_SMEM, read_bits(decoder, format->code), format->size);
	const struct opcode *opcode = decoder->opcode;
	bool is_buffer = opcode->flags & BUFFER;

	instruction->destination = scalar_operand(
		decoder, data, result_words(opcode, read_bits(decoder, format->returns)));
	if (opcode->operation < OP_LOAD || opcode->operation > OP_ATOMIC)
		return;
	sources[SOURCE_DATA] = scalar_operand(decoder, data, opcode->words[1]);
	decoder->unsupported |= opcode->words[1] && is_null_register(decoder, data);
	sources[SOURCE_BASE] = scalar_operand(decoder, 2 * field(decoder, 5, 0), is_buffer ? 4 : 2);
	if (!is_gfx9 || flag(decoder, 14))
		sources[SOURCE_OFFSET] = scalar_operand(decoder, field(decoder, 63, 57), 1);
	else if (!has_immediate)
		sources[SOURCE_OFFSET] = scalar_operand(decoder, field(decoder, 38, 32), 1);
	if (has_immediate)
		instruction->immediate = read_signed(decoder, format->offset);
	instruction->scales_offset =
		decoder->isa == ISA_GFX1250 && !is_buffer && read_bits(decoder, format->scale);
	describe_access(decoder, opcode->words[0], bypasses_cache(decoder, format));
}

void decode_ds(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	unsigned shift = decoder->isa >= ISA_GFX10;
	bool agprs = !shift && flag(decoder, 25);

	decode_opcode(decoder, ENCODING_DS, field(decoder, 24 + shift, 17 + shift), 8);
	const uint8_t *words = decoder->opcode->words;

	if (decoder->opcode->operation == OP_NOTHING)
		return;
	decoder->unsupported |= flag(decoder, 16 + shift); /* the global data share */
	instruction->immediate = (int32_t)field(decoder, 15, 0);
	instruction->destination = vector_operand(decoder, field(decoder, 63, 56), words[0], agprs);
	sources[SOURCE_ADDRESS] = vector_operand(decoder, field(decoder, 39, 32), 1, false);
	sources[SOURCE_DATA] = vector_operand(decoder, field(decoder, 47, 40), words[1], agprs);
	sources[SOURCE_SECOND_DATA] =
		vector_operand(decoder, field(decoder, 55, 48), words[2], agprs);
	describe_access(decoder, words[1], true);
}

static void decode_flat_address(struct decoder *decoder, const struct memory_format *format)
{
	struct instruction *instruction = decoder->instruction;
	enum gpu_isa isa = decoder->isa;
	unsigned base = read_bits(decoder, format->base), base_words = 0, address_words = 2;
	bool is_null = is_null_register(decoder, base);
	bool has_base = !is_null && (base != NO_SCALAR_BASE || isa >= ISA_GFX11);
	bool has_address_bit = isa >= ISA_GFX942 && isa != ISA_GFX10;

	instruction->immediate = read_signed(decoder, format->offset);
	if (instruction->encoding == ENCODING_SCRATCH) {
		base_words = has_base;
		address_words = has_address_bit	 ? read_bits(decoder, format->uses_address) :
				isa == ISA_GFX10 ? is_null :
						   !has_base;
	} else if (has_base && (instruction->encoding == ENCODING_GLOBAL || isa == ISA_GFX1250)) {
		base_words = 2;
		address_words = 1;
	}
	if (instruction->encoding == ENCODING_FLAT && isa < ISA_GFX12)
		decoder->unsupported |= instruction->immediate < 0;
	if (!has_address_bit)
		instruction->to_lds = read_bits(decoder, format->to_lds);
	instruction->scales_offset =
		isa == ISA_GFX1250 && address_words == 1 && read_bits(decoder, format->scale);
	instruction->sources[SOURCE_BASE] = scalar_operand(decoder, base, base_words);
	instruction->sources[SOURCE_ADDRESS] =
		vector_operand(decoder, read_bits(decoder, format->address), address_words, false);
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
	const struct memory_format *format = &flat_formats[generation_of(decoder)];
	bool returns = read_bits(decoder, format->returns),
	     agprs = read_bits(decoder, format->agprs);

	decode_opcode(decoder, segments[read_bits(decoder, format->segment)],
		      read_bits(decoder, format->code), format->size);
	const struct opcode *opcode = decoder->opcode;

	if (opcode->operation == OP_NOTHING)
		return;
	instruction->to_lds = opcode->flags & TO_LDS;
	decode_flat_address(decoder, format);
	instruction->destination = vector_operand(decoder, read_bits(decoder, format->result),
						  result_words(opcode, returns), agprs);
	instruction->sources[SOURCE_DATA] =
		vector_operand(decoder, read_bits(decoder, format->data), opcode->words[1], agprs);
	describe_access(decoder, opcode->words[0], bypasses_cache(decoder, format));
	check_load_to_lds(decoder);
	/* A transposing load spreads the same bytes over all the lanes that there are. */
	if (opcode->operation == OP_UNKNOWN)
		instruction->destination.words /= (uint8_t)decoder->mask_words;
}

void decode_mubuf(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	struct operand *sources = instruction->sources;
	const struct memory_format *format = &buffer_formats[generation_of(decoder)];
	unsigned data = read_bits(decoder, format->data);
	bool returns = read_bits(decoder, format->returns),
	     agprs = read_bits(decoder, format->agprs);

	decode_opcode(decoder, ENCODING_MUBUF, read_bits(decoder, format->code), format->size);
	const struct opcode *opcode = decoder->opcode;

	if (opcode->operation == OP_NOTHING)
		return;
	instruction->immediate = (int32_t)read_bits(decoder, format->offset);
	instruction->has_offset = read_bits(decoder, format->has_offset);
	instruction->has_index = read_bits(decoder, format->has_index);
	instruction->to_lds = read_bits(decoder, format->to_lds);
	instruction->destination =
		vector_operand(decoder, data, result_words(opcode, returns), agprs);
	sources[SOURCE_ADDRESS] =
		vector_operand(decoder, read_bits(decoder, format->address),
			       (unsigned)instruction->has_offset + instruction->has_index, false);
	sources[SOURCE_DATA] = vector_operand(decoder, data, opcode->words[1], agprs);
	sources[SOURCE_BASE] = scalar_operand(decoder, 4 * read_bits(decoder, format->base), 4);
	/* No literal follows this encoding. */
	if (read_bits(decoder, format->scalar_offset) >= CODE_LONG_LITERAL)
		decoder->unsupported = true;
	else
		sources[SOURCE_OFFSET] =
			source_operand(decoder, read_bits(decoder, format->scalar_offset), 1);
	/* A load that reports its status writes one more register. gfx908 keeps that bit where
	 * later GPUs choose AGPRs. */
	decoder->unsupported |= read_bits(decoder, format->status) ||
				(agprs && decoder->isa == ISA_GFX908) ||
				instruction->immediate >> 23;
	describe_access(decoder, opcode->words[0], bypasses_cache(decoder, format));
	check_load_to_lds(decoder);
}
