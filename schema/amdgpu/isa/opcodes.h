/* The opcode tables: each instruction's name, operand widths and meaning. */
#pragma once

#include <stddef.h>

#include "schema/amdgpu/family.h"
#include "schema/amdgpu/isa/operations.h"
#include "schema/stepper/machine.h"

enum encoding {
	ENCODING_SOP2,
	ENCODING_SOPK,
	ENCODING_SOP1,
	ENCODING_SOPC,
	ENCODING_SOPP,
	ENCODING_SMEM,
	/* From here on, instructions act on the lanes in exec. */
	ENCODING_VOP2,
	ENCODING_VOP1,
	ENCODING_VOPC,
	ENCODING_VOP3,
	ENCODING_VOP3P,
	ENCODING_DS,
	ENCODING_FLAT,
	ENCODING_SCRATCH,
	ENCODING_GLOBAL,
	ENCODING_MUBUF,
	ENCODING_TYPED, /* images and typed buffers, of which only the size is decoded */
	ENCODING_COUNT,
};

/* What a scalar instruction leaves in SCC. */
enum scc_rule { SCC_KEPT, SCC_NONZERO, SCC_CARRY, SCC_OVERFLOW, SCC_FIRST_CHOSEN };

enum branch_condition { IF_SCC_0, IF_SCC_1, IF_VCC_0, IF_VCC_ANY, IF_EXEC_0, IF_EXEC_ANY };

enum opcode_flag {
	SIGNED = 1 << 0,
	FLOAT = 1 << 1,
	REVERSED = 1 << 2,     /* the operation takes the first two sources in the other order */
	HALF = 1 << 3,	       /* works on 16 bits */
	PICKS_HALVES = 1 << 4, /* op_sel chooses the halves, and the other half is preserved */
	PACKED = 1 << 5,       /* works on both halves of its operands */
	ACCUMULATES = 1 << 6,  /* the destination is also the last source */
	CARRIES = 1 << 7,      /* has a lane mask as its second result */
	TAKES_MASK = 1 << 8,   /* the third source is a lane mask */
	WRITES_EXEC = 1 << 9,
	SAVES_EXEC = 1 << 10, /* the destination gets exec as it was */
	LITERAL_SECOND = 1 << 11,
	LITERAL_THIRD = 1 << 12,
	MATRIX = 1 << 13,
	LOW_HALF = 1 << 14, /* a load or store of half a register */
	HIGH_HALF = 1 << 15,
	PAIR = 1 << 16, /* two LDS accesses, with an offset each */
	STRIDE_64 = 1 << 17,
	BUFFER = 1 << 18, /* a scalar access through a descriptor */
	TO_LDS = 1 << 19,
};

enum {
	GFX90A = 1 << ISA_GFX90A,
	GFX942 = 1 << ISA_GFX942,
	GFX950 = 1 << ISA_GFX950,
	GFX942_UP = GFX942 | GFX950,
	ALL_ISAS = GFX90A | GFX942_UP,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order makes rows easy to read. */
struct opcode {
	uint16_t code;
	uint8_t isas;
	const char *name;
	/* Of the destination, then of each source. Memory instructions list only their data. */
	uint8_t words[4];
	unsigned operation;
	uint32_t flags;
	/* By operation: an scc_rule, a condition, an atomic_op, or the bytes that are accessed. */
	uint8_t detail;
};

/* Sorted by code. */
struct opcode_table {
	const struct opcode *rows;
	size_t count;
};

extern const struct opcode_table sop2_opcodes, sopk_opcodes, sop1_opcodes, sopc_opcodes,
	sopp_opcodes, smem_opcodes, vop2_opcodes, vop1_opcodes, vopc_opcodes, vop3_opcodes,
	vop3p_opcodes, ds_opcodes, flat_opcodes, scratch_opcodes, global_opcodes, mubuf_opcodes;
