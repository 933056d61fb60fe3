/* What the decoders of the encodings share. */
#pragma once

#include "schema/amdgpu/isa/instruction.h"
#include "schema/base/bits.h"

/* Source fields number scalar registers from 0, then constants, then vector registers. */
enum {
	CODE_DPP_EIGHT = 233,
	CODE_DPP_EIGHT_INACTIVE,
	CODE_SDWA = 249,
	CODE_DPP,
	CODE_LONG_LITERAL = 254,
	CODE_LITERAL,
	CODE_FIRST_VGPR
};

struct decoder {
	enum gpu_isa isa;
	unsigned mask_words; /* of a lane mask */
	unsigned base_size;  /* of the encoding, which a literal follows */
	uint64_t bits[2];    /* zero past the end of the bytes */
	struct instruction *instruction;
	/* The instruction's own, or one with no operands if it is not in the table. */
	const struct opcode *opcode;
	unsigned operation; /* the opcode's, unless its fields say more */
	bool unsupported;
};

/* No field crosses bit 64. */
static inline uint32_t field(const struct decoder *decoder, unsigned high, unsigned low)
{
	return bit_field(decoder->bits[low / 64], high % 64, low % 64);
}

static inline bool flag(const struct decoder *decoder, unsigned bit)
{
	return field(decoder, bit, bit);
}

/* SIZE is the encoding's, before any literal. */
void decode_opcode(struct decoder *decoder, enum encoding encoding, unsigned code, unsigned size);

/* From gfx10 on, this register reads as 0 and drops what is written. */
static inline bool is_null_register(const struct decoder *decoder, unsigned number)
{
	return decoder->isa >= ISA_GFX10 && number == (decoder->isa == ISA_GFX10 ? 125 : 124);
}

/* These give OPERAND_NONE if WORDS is 0, or for the null register. An operand that the stepper
 * cannot use marks the instruction as unsupported. */
struct operand scalar_operand(struct decoder *decoder, unsigned number, unsigned words);
struct operand vector_operand(struct decoder *decoder, unsigned number, unsigned words,
			      bool is_agpr);
struct operand source_operand(struct decoder *decoder, unsigned code, unsigned words);
/* Adds the literal of an instruction such as v_fmaak_f32 to its first two sources. */
void add_implied_literal(struct decoder *decoder);

static inline bool is_dpp_code(const struct decoder *decoder, unsigned code)
{
	return code == CODE_DPP || (decoder->isa >= ISA_GFX10 &&
				    (code == CODE_DPP_EIGHT || code == CODE_DPP_EIGHT_INACTIVE));
}

/* Each reads the word that follows the encoding. CODE is the first source's field. */
void decode_sdwa(struct decoder *decoder);
void decode_dpp(struct decoder *decoder, unsigned code);

void decode_vector_result(struct decoder *decoder, unsigned number);
/* Adds implied operands, and refuses those that the stepper could not use. */
void finish_vector_operands(struct decoder *decoder);

void decode_vop3p(struct decoder *decoder);
void decode_dual(struct decoder *decoder);
void decode_vector_short(struct decoder *decoder);
void decode_vector_long(struct decoder *decoder);
void decode_smem(struct decoder *decoder);
void decode_ds(struct decoder *decoder);
void decode_flat(struct decoder *decoder);
void decode_mubuf(struct decoder *decoder);
