/* Tells the encodings apart, and decodes operands and the scalar encodings. */
#include "schema/amdgpu/isa/decode.h"

#include <string.h>

#include "schema/base/search.h"

static const struct {
	const struct opcode_table *table;
	uint8_t size;
} encodings[ENCODING_COUNT] = {
	[ENCODING_SOP2] = { &sop2_opcodes, 4 },
	[ENCODING_SOPK] = { &sopk_opcodes, 4 },
	[ENCODING_SOP1] = { &sop1_opcodes, 4 },
	[ENCODING_SOPC] = { &sopc_opcodes, 4 },
	[ENCODING_SOPP] = { &sopp_opcodes, 4 },
	[ENCODING_SMEM] = { &smem_opcodes, 8 },
	[ENCODING_VOP2] = { &vop2_opcodes, 4 },
	[ENCODING_VOP1] = { &vop1_opcodes, 4 },
	[ENCODING_VOPC] = { &vopc_opcodes, 4 },
	[ENCODING_VOP3] = { &vop3_opcodes, 8 },
	[ENCODING_VOP3P] = { &vop3p_opcodes, 8 },
	[ENCODING_DS] = { &ds_opcodes, 8 },
	[ENCODING_FLAT] = { &flat_opcodes, 8 },
	[ENCODING_SCRATCH] = { &scratch_opcodes, 8 },
	[ENCODING_GLOBAL] = { &global_opcodes, 8 },
	[ENCODING_MUBUF] = { &mubuf_opcodes, 8 },
	[ENCODING_TYPED] = { NULL, 8 },
};

static const struct opcode *find_opcode(const struct opcode_table *table, enum gpu_isa isa,
					unsigned code)
{
	size_t count = table ? table->count : 0;

	for (size_t row = partition_point(i, count, table->rows[i].code < code);
	     row < count && table->rows[row].code == code; row++)
		if (table->rows[row].isas & 1U << isa)
			return &table->rows[row];
	return NULL;
}

void decode_opcode(struct decoder *decoder, enum encoding encoding, unsigned code)
{
	static const struct opcode absent = { .operation = OP_UNSUPPORTED };
	struct instruction *instruction = decoder->instruction;

	instruction->encoding = encoding;
	instruction->size = encodings[encoding].size;
	instruction->opcode = find_opcode(encodings[encoding].table, decoder->isa, code);
	decoder->opcode = instruction->opcode ? instruction->opcode : &absent;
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

	if (words && (number + words > ENCODED_SREG_COUNT || RESERVED - number < words ||
		      number % (words > 2 ? 4 : words)))
		decoder->unsupported = true;
	return make_operand(OPERAND_SCALAR, number, words);
}

struct operand vector_operand(struct decoder *decoder, unsigned number, unsigned words,
			      bool is_agpr)
{
	if (words && number + words > FIRST_AGPR)
		decoder->unsupported = true;
	return make_operand(OPERAND_VECTOR, number + (is_agpr ? FIRST_AGPR : 0), words);
}

static struct operand constant_operand(uint64_t value, unsigned words)
{
	struct operand operand = make_operand(OPERAND_CONSTANT, 0, words);

	operand.constant = words == 1 ? (uint32_t)value : value;
	return operand;
}

/* A literal follows a 32-bit encoding. */
static struct operand literal_operand(struct decoder *decoder, unsigned words)
{
	uint64_t value = field(decoder, 63, 32);

	if (encodings[decoder->instruction->encoding].size == 8)
		decoder->unsupported = true;
	decoder->instruction->size = MAX(decoder->instruction->size, 8);
	if (words == 2 && decoder->opcode->flags & FLOAT)
		value <<= 32;
	else if (decoder->opcode->flags & SIGNED)
		value = (uint64_t)sign_extend(value, 32);
	return constant_operand(value, words);
}

static uint64_t inline_float(unsigned index, bool is_double)
{
	/* 0.5, 1, 2 and 4 with both signs, then 1 / (2 * pi). */
	enum { INVERSE_TWO_PI = 8 };
	uint64_t sign = index & 1, exponent = index / 2;

	if (index == INVERSE_TWO_PI)
		return is_double ? 0x3fc45f306dc9c882 : 0x3e22f983;
	return is_double ? sign << 63 | (1022 + exponent) << 52 :
			   sign << 31 | (126 + exponent) << 23;
}

struct operand source_operand(struct decoder *decoder, unsigned code, unsigned words)
{
	enum { ZERO = 128, PLUS_64 = 192, MINUS_16 = 208, FIRST_FLOAT = 240, LAST_FLOAT = 248 };
	bool is_double = words == 2 && !(decoder->opcode->flags & PACKED);

	if (!words)
		return make_operand(OPERAND_NONE, 0, 0);
	switch (code) {
	case 0 ... ENCODED_SREG_COUNT - 1:
		return scalar_operand(decoder, code, words);
	case ZERO ... PLUS_64:
		return constant_operand(code - ZERO, words);
	case PLUS_64 + 1 ... MINUS_16:
		return constant_operand((uint64_t)PLUS_64 - code, words);
	case FIRST_FLOAT ... LAST_FLOAT:
		return constant_operand(inline_float(code - FIRST_FLOAT, is_double), words);
	case SPECIAL_LDS_BASE ... SPECIAL_PRIVATE_LIMIT:
	case SPECIAL_VCC_IS_ZERO ... SPECIAL_SCC:
		return make_operand(OPERAND_SPECIAL, code, words);
	case CODE_LITERAL:
		return literal_operand(decoder, words);
	case CODE_FIRST_VGPR ... CODE_FIRST_VGPR + 255:
		return vector_operand(decoder, code - CODE_FIRST_VGPR, words, false);
	default:
		decoder->unsupported = true;
		return make_operand(OPERAND_NONE, 0, 0);
	}
}

/* Adds the sources that the encoding leaves out. */
static void add_implied_scalars(struct decoder *decoder)
{
	struct instruction *instruction = decoder->instruction;
	const struct opcode *opcode = decoder->opcode;

	if (opcode->flags & ACCUMULATES)
		instruction->sources[1] = instruction->destination;
	if (opcode->flags & (SAVES_EXEC | WRITES_EXEC))
		instruction->sources[1] = scalar_operand(decoder, SREG_EXEC, 2);
	if (opcode->flags & TAKES_MASK || opcode->operation == OP_SELECT)
		instruction->sources[2] = source_operand(decoder, SPECIAL_SCC, 1);
}

static void decode_sop(struct decoder *decoder, enum encoding encoding, unsigned code)
{
	struct instruction *instruction = decoder->instruction;

	decode_opcode(decoder, encoding, code);
	const uint8_t *words = decoder->opcode->words;

	instruction->destination = scalar_operand(decoder, field(decoder, 22, 16), words[0]);
	instruction->sources[0] = source_operand(decoder, field(decoder, 7, 0), words[1]);
	instruction->sources[1] = source_operand(decoder, field(decoder, 15, 8), words[2]);
	if (decoder->opcode->operation == OP_INDEXING_ON)
		instruction->immediate = (int32_t)field(decoder, 11, 8);
	add_implied_scalars(decoder);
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

	decode_opcode(decoder, ENCODING_SOPK, field(decoder, 27, 23));
	const struct opcode *opcode = decoder->opcode;

	instruction->destination = scalar_operand(decoder, number, opcode->words[0]);
	instruction->sources[0] = opcode->flags & LITERAL_SECOND ?
					  literal_operand(decoder, 1) :
					  scalar_operand(decoder, number, opcode->words[1]);
	switch (opcode->operation) {
	case OP_COMPARE:
		instruction->sources[1] =
			opcode->flags & SIGNED ? extended : constant_operand(bits, 1);
		break;
	case OP_CALL:
		instruction->immediate = branch_distance(decoder);
		break;
	case OP_SET_REGISTER:
		decoder->unsupported |= bit_field(bits, 5, 0) != HARDWARE_MODE;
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
	enum { MESSAGE_INTERRUPT = 1 };

	decode_opcode(decoder, ENCODING_SOPP, field(decoder, 22, 16));
	unsigned operation = decoder->opcode->operation;

	if (operation == OP_SEND_MESSAGE)
		decoder->unsupported |= field(decoder, 15, 0) != MESSAGE_INTERRUPT;
	decoder->instruction->immediate = operation == OP_BRANCH || operation == OP_BRANCH_IF ?
						  branch_distance(decoder) :
						  (int32_t)field(decoder, 15, 0);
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
	case 0x180 ... 0x187:
		decode_smem(decoder);
		return true;
	case 0x1a0 ... 0x1a7:
		decode_vector_long(decoder);
		return true;
	case 0x1b0 ... 0x1b7:
		decode_ds(decoder);
		return true;
	case 0x1b8 ... 0x1bf:
		decode_flat(decoder);
		return true;
	case 0x1c0 ... 0x1c7:
		decode_mubuf(decoder);
		return true;
	case 0x1d0 ... 0x1d7:
	case 0x1e0 ... 0x1e7:
		decode_opcode(decoder, ENCODING_TYPED, 0);
		return true;
	default:
		return false;
	}
}

bool instruction_decode(enum gpu_isa isa, const void *bytes, size_t size,
			struct instruction *instruction)
{
	struct decoder decoder = { .isa = isa, .instruction = instruction };

	memset(instruction, 0, sizeof(*instruction));
	if (isa == ISA_NONE || size < 4)
		return false;
	memcpy(decoder.bits, bytes, MIN(size, sizeof(decoder.bits)));
	if (!decode_encoding(&decoder) || instruction->size > size)
		return false;
	instruction->operation = decoder.unsupported ? OP_UNSUPPORTED : decoder.opcode->operation;
	return true;
}

const char *instruction_name(const struct instruction *instruction)
{
	return instruction->opcode ? instruction->opcode->name : NULL;
}
