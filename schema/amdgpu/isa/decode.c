/* Tells the encodings apart, and decodes operands and the scalar encodings. */
#include "schema/amdgpu/isa/decode.h"

#include <stdio.h>
#include <string.h>

void decode_opcode(struct decoder *decoder, enum encoding encoding, unsigned code, unsigned size)
{
	/* The sources of an unlisted instruction are still read, since a literal adds to its size.
	 */
	static const struct opcode unlisted[ENCODING_COUNT] = {
		[ENCODING_SOP2].words = { 0, 1, 1 },	[ENCODING_SOP1].words = { 0, 1 },
		[ENCODING_SOPC].words = { 0, 1, 1 },	[ENCODING_VOP2].words = { 0, 1 },
		[ENCODING_VOP1].words = { 0, 1 },	[ENCODING_VOPC].words = { 0, 1 },
		[ENCODING_VOP3].words = { 0, 1, 1, 1 }, [ENCODING_VOP3P].words = { 0, 1, 1, 1 },
	};
	struct instruction *instruction = decoder->instruction;

	instruction->encoding = encoding;
	instruction->size = (uint8_t)MAX(instruction->size, size);
	instruction->opcode = opcode_find(decoder->isa, encoding, code, &instruction->name);
	decoder->base_size = size;
	decoder->opcode = instruction->opcode ? instruction->opcode : &unlisted[encoding];
	decoder->operation = decoder->opcode->operation;
}

static struct operand make_operand(enum operand_kind kind, unsigned number, unsigned words)
{
	if (!words)
		return (struct operand){ .kind = OPERAND_NONE };
	return (struct operand){ .kind = (uint8_t)kind,
				 .number = (uint16_t)number,
				 .words = (uint8_t)words };
}

struct operand scalar_operand(struct decoder *decoder, unsigned number, unsigned words)
{
	enum { RESERVED = SREG_M0 + 1 };

	if (is_null_register(decoder, number))
		return make_operand(OPERAND_NONE, 0, 0);
	if (decoder->isa >= ISA_GFX11 && number == RESERVED)
		number = SREG_M0;
	if (words && (number + words > ENCODED_SREG_COUNT || RESERVED - number < words ||
		      number % (words > 2 ? 4 : words)))
		decoder->unsupported = true;
	return make_operand(OPERAND_SCALAR, number, words);
}

struct operand vector_operand(struct decoder *decoder, unsigned number, unsigned words,
			      bool is_agpr)
{
	if (words && number + words > FIRST_AGPR && decoder->isa != ISA_GFX1250)
		decoder->unsupported = true;
	return make_operand(OPERAND_VECTOR, number + (is_agpr ? FIRST_AGPR : 0), words);
}

static struct operand constant_operand(uint64_t value, unsigned words)
{
	struct operand operand = make_operand(OPERAND_CONSTANT, 0, words);

	operand.constant = words == 1 ? (uint32_t)value : value;
	return operand;
}

/* A literal constant of SIZE bytes, which follows the instruction's encoding. */
static struct operand literal_operand(struct decoder *decoder, unsigned words, unsigned size)
{
	unsigned start = decoder->base_size;
	uint64_t value = 0;

	if (start > (decoder->isa < ISA_GFX10 ? 4 : 8) || (size == 8 && start > 4)) {
		decoder->unsupported = true;
		return constant_operand(0, words);
	}
	memcpy(&value, (const char *)decoder->bits + start, size);
	decoder->instruction->size = (uint8_t)MAX(decoder->instruction->size, start + size);
	if (size == 8)
		return constant_operand(value, words);
	if (words == 2 && decoder->opcode->flags & FLOAT)
		value <<= 32;
	else if (decoder->opcode->flags & SIGNED)
		value = (uint64_t)sign_extend(value, 32);
	return constant_operand(value, words);
}

/* In order: 0.5, 1, 2 and 4 with both signs, then 1 / (2 * pi). */
static uint64_t inline_float(const struct opcode *opcode, unsigned index, unsigned words)
{
	enum { INVERSE_TWO_PI = 8 };
	uint64_t sign = index & 1, exponent = index / 2;

	if (words == 2 && !(opcode->flags & PACKED))
		return index == INVERSE_TWO_PI ? 0x3fc45f306dc9c882 :
						 sign << 63 | (1022 + exponent) << 52;
	if (opcode->flags & FLOAT && opcode->flags & HALF)
		return index == INVERSE_TWO_PI ? 0x3118 : sign << 15 | (14 + exponent) << 10;
	return index == INVERSE_TWO_PI ? 0x3e22f983 : sign << 31 | (126 + exponent) << 23;
}

struct operand source_operand(struct decoder *decoder, unsigned code, unsigned words)
{
	enum { ZERO = 128, PLUS_64 = 192, MINUS_16 = 208, FIRST_FLOAT = 240, LAST_FLOAT = 248 };

	if (!words)
		return make_operand(OPERAND_NONE, 0, 0);
	switch (code) {
	case 0 ... ENCODED_SREG_COUNT - 1:
		return is_null_register(decoder, code) ? constant_operand(0, words) :
							 scalar_operand(decoder, code, words);
	case ZERO ... PLUS_64:
		return constant_operand(code - ZERO, words);
	case PLUS_64 + 1 ... MINUS_16:
		return constant_operand((uint64_t)PLUS_64 - code, words);
	case FIRST_FLOAT ... LAST_FLOAT:
		return constant_operand(inline_float(decoder->opcode, code - FIRST_FLOAT, words),
					words);
	case SPECIAL_LDS_BASE ... SPECIAL_PRIVATE_LIMIT:
	case SPECIAL_VCC_IS_ZERO ... SPECIAL_SCC:
		return make_operand(OPERAND_SPECIAL, code, words);
	case SPECIAL_SCRATCH_BASE ... SPECIAL_SCRATCH_BASE_HIGH:
		decoder->unsupported |= decoder->isa != ISA_GFX1250;
		return make_operand(OPERAND_SPECIAL, code, words);
	case CODE_LITERAL:
		return literal_operand(decoder, words, 4);
	case CODE_FIRST_VGPR ... CODE_FIRST_VGPR + 255:
		return vector_operand(decoder, code - CODE_FIRST_VGPR, words, false);
	default:
		if (code == CODE_LONG_LITERAL && decoder->isa == ISA_GFX1250)
			return literal_operand(decoder, words, 8);
		decoder->unsupported = true;
		return make_operand(OPERAND_NONE, 0, 0);
	}
}

void add_implied_literal(struct decoder *decoder)
{
	struct operand *sources = decoder->instruction->sources;
	uint32_t flags = decoder->opcode->flags;
	unsigned words = decoder->opcode->words[0];

	if (flags & LITERAL_SECOND)
		sources[2] = sources[1];
	if (flags & (LITERAL_SECOND | LITERAL_THIRD))
		sources[flags & LITERAL_SECOND ? 1 : 2] =
			literal_operand(decoder, words, 4 * words);
}

/* Adds the sources that the encoding leaves out. */
static void add_implied_scalars(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;

	if (opcode->flags & ACCUMULATES)
		instruction->sources[opcode->words[2] ? 2 : 1] = instruction->destination;
	/* The null register has no old value to keep. */
	decoder->unsupported |= opcode->flags & ACCUMULATES && !instruction->destination.words;
	if (opcode->flags & (SAVES_EXEC | WRITES_EXEC))
		instruction->sources[1] = scalar_operand(decoder, SREG_EXEC, opcode->words[0]);
	if (opcode->flags & TAKES_MASK || opcode->operation == OP_SELECT)
		instruction->sources[2] = source_operand(decoder, SPECIAL_SCC, 1);
}

/* gfx1250's long branch has its distance in a literal. */
static void decode_long_branch(struct decoder *decoder)
{
	struct operand distance = decoder->instruction->sources[0];

	decoder->instruction->immediate = (int32_t)distance.constant;
	decoder->unsupported |= distance.kind != OPERAND_CONSTANT ||
				(int64_t)distance.constant != (int32_t)distance.constant;
}

static void decode_sop(struct decoder *decoder, enum encoding encoding, unsigned code)
{
	enum { QUERY_REAL_TIME = 0x83 };
	struct instruction *instruction = decoder->instruction;

	decode_opcode(decoder, encoding, code, 4);
	const uint8_t *words = decoder->opcode->words;

	instruction->destination = scalar_operand(decoder, field(decoder, 22, 16), words[0]);
	instruction->sources[0] = source_operand(decoder, field(decoder, 7, 0), words[1]);
	instruction->sources[1] = source_operand(decoder, field(decoder, 15, 8), words[2]);
	if (decoder->opcode->operation == OP_INDEXING_ON)
		instruction->immediate = (int32_t)field(decoder, 11, 8);
	if (decoder->operation == OP_QUERY)
		decoder->operation =
			field(decoder, 7, 0) == QUERY_REAL_TIME ? OP_CLOCK : OP_UNKNOWN;
	if (decoder->operation == OP_BRANCH)
		decode_long_branch(decoder);
	add_implied_literal(decoder);
	add_implied_scalars(decoder);
}

static bool can_set_register(const struct decoder *decoder, unsigned id)
{
	return id == HARDWARE_MODE ||
	       (decoder->isa >= ISA_GFX10 && (id & ~1U) == HARDWARE_SCRATCH_BASE) ||
	       (decoder->isa >= ISA_GFX12 && id == HARDWARE_SCHEDULING);
}

static int32_t branch_distance(const struct decoder *decoder)
{
	return (int16_t)field(decoder, 15, 0) * 4;
}

static void decode_sopk(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	uint32_t number = field(decoder, 22, 16), bits = field(decoder, 15, 0);
	struct operand extended = constant_operand((uint64_t)sign_extend(bits, 16), 1);

	decode_opcode(decoder, ENCODING_SOPK, field(decoder, 27, 23), 4);
	const struct opcode *opcode = decoder->opcode;

	instruction->destination = scalar_operand(decoder, number, opcode->words[0]);
	instruction->sources[0] = opcode->flags & LITERAL_SECOND ?
					  literal_operand(decoder, 1, 4) :
					  source_operand(decoder, number, opcode->words[1]);
	switch (opcode->operation) {
	case OP_COMPARE:
		instruction->sources[1] =
			opcode->flags & SIGNED ? extended : constant_operand(bits, 1);
		break;
	case OP_CALL:
		instruction->immediate = branch_distance(decoder);
		break;
	case OP_SET_REGISTER:
		decoder->unsupported |= !can_set_register(decoder, bit_field(bits, 5, 0));
		/* fall through */
	case OP_GET_REGISTER:
		instruction->immediate = (int32_t)bits;
		break;
	default:
		instruction->sources[0] = extended;
		add_implied_scalars(decoder);
	}
}

static void decode_sopp(struct decoder *decoder)
{
	enum { MESSAGE_INTERRUPT = 1, MESSAGE_FREE_VGPRS = 3 };

	decode_opcode(decoder, ENCODING_SOPP, field(decoder, 22, 16), 4);
	unsigned operation = decoder->opcode->operation;

	if (operation == OP_SEND_MESSAGE)
		decoder->unsupported |=
			field(decoder, 15, 0) != MESSAGE_INTERRUPT &&
			(decoder->isa < ISA_GFX11 || field(decoder, 15, 0) != MESSAGE_FREE_VGPRS);
	decoder->instruction->immediate = operation == OP_BRANCH || operation == OP_BRANCH_IF ?
						  branch_distance(decoder) :
						  (int32_t)field(decoder, 15, 0);
}

/* Of images and typed buffers, only the size is decoded. */
static void decode_typed(struct decoder *decoder)
{
	bool is_image = field(decoder, 31, 26) == 0x3c;
	unsigned more_addresses = !is_image || decoder->isa < ISA_GFX10 ? 0 :
				  decoder->isa == ISA_GFX10		? field(decoder, 2, 1) :
									  flag(decoder, 0);

	decode_opcode(decoder, ENCODING_TYPED, 0,
		      decoder->isa >= ISA_GFX12 ? 12 : 8 + 4 * more_addresses);
}

/* The encodings that moved between generations, by the top eight bits. Those that only graphics
 * shaders use are left out. */
static const struct {
	uint8_t first, last;
	enum gpu_isa oldest, newest;
	void (*decode)(struct decoder *decoder);
} long_encodings[] = {
	{ 0xc0, 0xc3, ISA_GFX908, ISA_GFX950, decode_smem },
	{ 0xc4, 0xc7, ISA_GFX12, ISA_GFX1250, decode_mubuf },
	{ 0xc8, 0xcb, ISA_GFX11, ISA_GFX1250, decode_dual },
	{ 0xcc, 0xcc, ISA_GFX10, ISA_GFX1250, decode_vop3p },
	{ 0xcf, 0xcf, ISA_GFX1250, ISA_GFX1250, decode_dual },
	{ 0xd0, 0xd3, ISA_GFX908, ISA_GFX950, decode_vector_long },
	{ 0xd0, 0xd3, ISA_GFX12, ISA_GFX1250, decode_typed },
	{ 0xd4, 0xd7, ISA_GFX10, ISA_GFX1250, decode_vector_long },
	{ 0xd8, 0xdb, ISA_GFX908, ISA_GFX1250, decode_ds },
	{ 0xdc, 0xdf, ISA_GFX908, ISA_GFX11, decode_flat },
	{ 0xe0, 0xe3, ISA_GFX908, ISA_GFX11, decode_mubuf },
	{ 0xe4, 0xe7, ISA_GFX12, ISA_GFX12, decode_typed },
	{ 0xe8, 0xeb, ISA_GFX908, ISA_GFX11, decode_typed },
	{ 0xec, 0xef, ISA_GFX12, ISA_GFX1250, decode_flat },
	{ 0xf0, 0xf3, ISA_GFX908, ISA_GFX11, decode_typed },
	{ 0xf4, 0xf7, ISA_GFX10, ISA_GFX1250, decode_smem },
};

static bool decode_long_encoding(struct decoder *decoder)
{
	unsigned top = field(decoder, 31, 24);

	for (size_t i = 0; i < COUNT_OF(long_encodings); i++) {
		if (top >= long_encodings[i].first && top <= long_encodings[i].last &&
		    decoder->isa >= long_encodings[i].oldest &&
		    decoder->isa <= long_encodings[i].newest) {
			long_encodings[i].decode(decoder);
			return true;
		}
	}
	return false;
}

/* The top nine bits of the first word tell the encoding. */
static bool decode_encoding(struct decoder *decoder)
{
	switch (field(decoder, 31, 23)) {
	case 0x000 ... 0x0ff:
		decode_vector_short(decoder);
		return true;
	case 0x100 ... 0x15f:
		decode_sop(decoder, ENCODING_SOP2, field(decoder, 29, 23));
		return true;
	case 0x160 ... 0x17c:
		decode_sopk(decoder);
		return true;
	case 0x17d:
		decode_sop(decoder, ENCODING_SOP1, field(decoder, 15, 8));
		return true;
	case 0x17e:
		decode_sop(decoder, ENCODING_SOPC, field(decoder, 22, 16));
		return true;
	case 0x17f:
		decode_sopp(decoder);
		return true;
	default:
		return decode_long_encoding(decoder);
	}
}

bool instruction_decode(enum gpu_isa isa, unsigned lane_count, const void *bytes, size_t size,
			struct instruction *instruction)
{
	struct decoder decoder = { .isa = isa,
				   .mask_words = lane_count / 32,
				   .instruction = instruction };

	memset(instruction, 0, sizeof(*instruction));
	if (isa == ISA_NONE || size < 4)
		return false;
	memcpy(decoder.bits, bytes, MIN(size, sizeof(decoder.bits)));
	if (!decode_encoding(&decoder) || instruction->size > size)
		return false;
	instruction->operation = decoder.unsupported ? OP_UNSUPPORTED : decoder.operation;
	instruction->isa = isa;
	return true;
}

const char *instruction_name(const struct instruction *instruction,
			     char text[INSTRUCTION_NAME_SIZE])
{
	static const char *const prefixes[ENCODING_COUNT] = {
		[ENCODING_FLAT] = "flat_",
		[ENCODING_SCRATCH] = "scratch_",
		[ENCODING_GLOBAL] = "global_",
		[ENCODING_MUBUF] = "buffer_",
	};

	if (!instruction->opcode)
		return NULL;
	snprintf(text, INSTRUCTION_NAME_SIZE, "%s%s", prefixes[instruction->encoding] ?: "",
		 instruction->name);
	return text;
}
