/* Each instruction's operand widths and meaning, found by its encoding and opcode number. */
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
	ENCODING_VOPD, /* two operations in one instruction */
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
	/* These operands have 16 bits. HALF implies them all. */
	RESULT_16 = 1 << 20,
	FIRST_16 = 1 << 21,
	SECOND_16 = 1 << 22,
	NEW_VALUE_FIRST = 1 << 23, /* an LDS compare-and-swap whose expected value comes second */
	SCALAR_UNIT = 1 << 24,	   /* has a vector encoding, but only scalar operands */
	FROM_AGPRS = 1 << 25,
	TO_AGPRS = 1 << 26,
	MIXED_FORMATS = 1 << 27, /* a matrix product whose fields give its sources' widths */
};

struct opcode {
	/* Of the destination, then of each source. Memory instructions list only their data. A lane
	 * mask is listed as 2, and has 1 in wave32. */
	uint8_t words[4];
	uint32_t flags;
	uint16_t operation;
	/* By operation: an scc_rule, a condition, an atomic_op, or the bytes that are accessed. */
	uint8_t detail;
};

/* NULL if ISA has no such instruction, or it is not listed. Otherwise sets NAME, which for vector
 * memory instructions lacks the prefix of their encoding. */
const struct opcode *opcode_find(enum gpu_isa isa, enum encoding encoding, unsigned code,
				 const char **name);
