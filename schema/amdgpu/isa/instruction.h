/* Decodes and steps the instructions of every AMD GPU from gfx908 on. */
#pragma once

#include <stddef.h>

#include "schema/amdgpu/family.h"
#include "schema/amdgpu/isa/opcodes.h"

enum { MAX_INSTRUCTION_SIZE = 20, INSTRUCTION_NAME_SIZE = 48 };

/* Scalar registers are indexed as gfx9's instructions number them. */
enum {
	SREG_FLAT_SCRATCH = 102, /* on gfx9; see scratch_base_sreg() */
	SREG_VCC = 106,
	SREG_FIRST_TTMP = 108,
	SREG_M0 = 124,
	ENCODED_SREG_COUNT = 128,
	SREG_SCC = ENCODED_SREG_COUNT,
	SREG_CLUSTER_STATE, /* gfx1250's hardware register IB_STS2 */
	SREG_SCRATCH_BASE,
	FIRST_AGPR = 256, /* on gfx1250, which has no AGPRs, these are more VGPRs */
};

/* The pair that holds the address of the wave's scratch. From gfx10 on it is a hardware register.
 */
static inline unsigned scratch_base_sreg(enum gpu_isa isa)
{
	return isa < ISA_GFX10 ? SREG_FLAT_SCRATCH : SREG_SCRATCH_BASE;
}

/* The registers from s0 that are for general use. */
static inline unsigned ordinary_sreg_count(enum gpu_isa isa)
{
	return isa < ISA_GFX10 ? SREG_FLAT_SCRATCH : SREG_VCC;
}

enum operand_kind {
	OPERAND_NONE,
	OPERAND_SCALAR,
	OPERAND_VECTOR,
	OPERAND_CONSTANT,
	OPERAND_SPECIAL
};

enum special_operand {
	SPECIAL_SCRATCH_BASE = 230, /* gfx1250's flat address of private offset 0 in lane 0 */
	SPECIAL_SCRATCH_BASE_HIGH,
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

/* What fills the rest of a register when only a byte or a half is read or written. */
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

/* Values of dpp_ctrl. Those below 0x100 are quad permutations. A row is 16 lanes, and a row control
 * has its distance in its low four bits. */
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
	DPP_ROW_XOR = 0x160,
	DPP_EIGHT = 0x200, /* not encoded as a control: `selectors` picks lanes in each eight */
};

/* Data-parallel primitives: each lane takes its first source from another. */
struct dpp {
	bool enabled;
	bool zero_if_absent; /* otherwise a lane without a source is not written */
	bool reads_inactive;
	uint8_t row_mask, bank_mask;
	uint16_t control;
	uint32_t selectors;
};

/* The fields of s_getreg and s_setreg hold one of these in their low six bits. */
enum {
	HARDWARE_MODE = 1,
	HARDWARE_APERTURES = 15,
	HARDWARE_SCRATCH_BASE = 20, /* and the next */
	HARDWARE_SCHEDULING = 26,
	HARDWARE_CLUSTER_STATE = 28,
	HARDWARE_CYCLES, /* and the next, from gfx12 on */
};

/* gfx1250 has four banks of 256 VGPRs. From this bit, MODE has two bits each for the bank of the
 * destination and of the three sources. */
enum { MODE_BANKS_SHIFT = 12 };

/* Named barriers count up from 1. */
enum { BARRIER_OF_WORKGROUP = -1 };

/* The second operation of a dual-issue instruction. */
struct second_operation {
	const struct opcode *opcode;
	const char *name;
	struct operand destination, sources[3];
	uint8_t truth_table;
};

/* Holds no address and no pointer to its bytes, so it can be cached. */
struct instruction {
	uint8_t size;
	enum gpu_isa isa;
	enum encoding encoding;
	unsigned operation;	     /* OP_UNSUPPORTED if it cannot be stepped */
	const struct opcode *opcode; /* NULL if it is not in the table */
	const char *name;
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
	bool scales_offset;	    /* the offset in registers counts accesses, not bytes */

	struct second_operation second; /* with ENCODING_VOPD */
};

/* False if the bytes are cut short or have no known encoding. An instruction that cannot be
 * stepped still decodes, with the right size. */
bool instruction_decode(enum gpu_isa isa, unsigned lane_count, const void *bytes, size_t size,
			struct instruction *instruction);

static inline bool instruction_is_call(const struct instruction *instruction)
{
	return instruction->operation == OP_CALL;
}

/* Writes the mnemonic to TEXT and returns that, or NULL if it is not in the table. */
const char *instruction_name(const struct instruction *instruction,
			     char text[INSTRUCTION_NAME_SIZE]);

/* Runs INSTRUCTION, which was decoded from the bytes at the machine's PC. */
enum step_result machine_step(struct machine *machine, struct bus *bus,
			      const struct instruction *instruction);
