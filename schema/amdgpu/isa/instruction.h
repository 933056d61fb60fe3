/* Decoding of gfx90a, gfx942 and gfx950 instructions. */
#pragma once

#include <stddef.h>

#include "schema/amdgpu/family.h"
#include "schema/amdgpu/isa/opcodes.h"

enum { MAX_INSTRUCTION_SIZE = 16 };

/* Scalar registers are indexed as instructions number them. */
enum {
	SREG_FLAT_SCRATCH = 102,
	SREG_VCC = 106,
	SREG_M0 = 124,
	ENCODED_SREG_COUNT = 128,
	SREG_SCC = ENCODED_SREG_COUNT,
	FIRST_AGPR = 256,
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_SCALAR,
	OPERAND_VECTOR,
	OPERAND_CONSTANT,
	OPERAND_SPECIAL
};

enum special_operand {
	SPECIAL_LDS_BASE = 235,
	SPECIAL_LDS_LIMIT,
	SPECIAL_PRIVATE_BASE,
	SPECIAL_PRIVATE_LIMIT,
	SPECIAL_VCC_IS_ZERO = 251,
	SPECIAL_EXEC_IS_ZERO,
	SPECIAL_SCC,
};

enum word_part {
	PART_WHOLE,
	PART_BYTE_0,
	PART_BYTE_1,
	PART_BYTE_2,
	PART_BYTE_3,
	PART_LOW_HALF,
	PART_HIGH_HALF,
};

/* What lies around the part of a word that is read or written. */
enum part_fill { FILL_ZEROS, FILL_SIGN, FILL_PRESERVE };

struct operand {
	uint64_t constant;
	uint16_t number; /* the first register, or an enum special_operand */
	uint8_t kind;	 /* enum operand_kind */
	uint8_t words;
	uint8_t part; /* enum word_part */
	uint8_t fill; /* enum part_fill */
	bool negate, absolute;
};

/* The sources of a memory instruction. */
enum {
	SOURCE_ADDRESS, /* for each lane; a buffer's index comes before its offset */
	SOURCE_DATA,
	SOURCE_BASE, /* a scalar address, or a buffer descriptor */
	SOURCE_OFFSET,
	MAX_SOURCES,
	SOURCE_SECOND_DATA = SOURCE_BASE, /* of an LDS instruction */
};

/* Below these, a control picks lanes in each group of four. Row controls add a count to these. */
enum dpp_control {
	DPP_ROW_SHIFT_LEFT = 0x100,
	DPP_ROW_SHIFT_RIGHT = 0x110,
	DPP_ROW_ROTATE_RIGHT = 0x120,
	DPP_WAVE_SHIFT_LEFT = 0x130,
	DPP_WAVE_ROTATE_LEFT = 0x134,
	DPP_WAVE_SHIFT_RIGHT = 0x138,
	DPP_WAVE_ROTATE_RIGHT = 0x13c,
	DPP_MIRROR = 0x140,
	DPP_HALF_MIRROR,
	DPP_BROADCAST_15,
	DPP_BROADCAST_31,
	DPP_ROW_BROADCAST = 0x150,
};

/* Data-parallel primitives: each lane takes its first source from another. */
struct dpp {
	bool enabled;
	bool zero_if_absent; /* otherwise a lane without a source is not written */
	uint8_t row_mask, bank_mask;
	uint16_t control;
};

/* The fields of s_getreg and s_setreg hold one of these in their low six bits. */
enum { HARDWARE_MODE = 1, HARDWARE_APERTURES = 15 };

/* Holds no address and no pointer to its bytes, so it can be cached. */
struct instruction {
	uint8_t size;
	enum encoding encoding;
	unsigned operation;	     /* OP_UNSUPPORTED if it cannot be stepped */
	const struct opcode *opcode; /* NULL if it is not in the table */
	struct operand destination;
	struct operand carry_out;
	struct operand sources[MAX_SOURCES]; /* in the order that assemblers write them */
	/* A branch's distance in bytes from the next instruction, a memory offset, or a field. */
	int32_t immediate;

	struct dpp dpp;
	bool clamp;
	uint8_t output_scale;
	/* Packed instructions: a bit for each source whose high half feeds the result's half. */
	uint8_t high_for_low, high_for_high;

	uint8_t access_size;
	bool coherent;
	bool has_index, has_offset; /* what a buffer instruction's address holds */
	bool to_lds;		    /* a load that writes LDS, not registers */
};

/* False if the bytes are cut short or have no known encoding. An instruction that cannot be
 * stepped still decodes, with the right size. */
bool instruction_decode(enum gpu_isa isa, const void *bytes, size_t size,
			struct instruction *instruction);

static inline bool instruction_is_call(const struct instruction *instruction)
{
	return instruction->operation == OP_CALL;
}

/* The mnemonic, or NULL if it is not in the table. */
const char *instruction_name(const struct instruction *instruction);

/* Runs INSTRUCTION, which was decoded from the bytes at the machine's PC. */
enum step_result machine_step(struct machine *machine, struct bus *bus,
			      const struct instruction *instruction);
