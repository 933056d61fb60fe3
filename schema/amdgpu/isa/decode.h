/* What the decoders of the encodings share. */
#pragma once

#include "schema/amdgpu/isa/instruction.h"
#include "schema/base/bits.h"

/* Source fields number scalar registers from 0, then constants, then vector registers. */
enum { CODE_SDWA = 249, CODE_DPP, CODE_LITERAL = 255, CODE_FIRST_VGPR };

struct decoder {
	enum gpu_isa isa;
	uint64_t bits[2]; /* zero past the end of the bytes */
	struct instruction *instruction;
	/* The instruction's own, or one with no operands if it is not in the table. */
	const struct opcode *opcode;
	bool unsupported;
};

static inline uint32_t field(const struct decoder *decoder, unsigned high, unsigned low)
{
	return bit_field(decoder->bits[0], high, low);
}

static inline bool flag(const struct decoder *decoder, unsigned bit)
{
	return field(decoder, bit, bit);
}

/* Sets the encoding, its size before any literal, and the opcode. */
void decode_opcode(struct decoder *decoder, enum encoding encoding, unsigned code);

/* An operand of no words is absent. One that the stepper could not use marks the instruction. */
struct operand scalar_operand(struct decoder *decoder, unsigned number, unsigned words);
struct operand vector_operand(struct decoder *decoder, unsigned number, unsigned words,
			      bool is_agpr);
struct operand source_operand(struct decoder *decoder, unsigned code, unsigned words);

void decode_vector_short(struct decoder *decoder);
void decode_vector_long(struct decoder *decoder);
void decode_smem(struct decoder *decoder);
void decode_ds(struct decoder *decoder);
void decode_flat(struct decoder *decoder);
void decode_mubuf(struct decoder *decoder);
