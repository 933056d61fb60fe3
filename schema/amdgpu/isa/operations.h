/* What AMD's instructions do, beyond the integer arithmetic that all vendors share. */
#pragma once

#include "schema/stepper/operations.h"

enum {
	OP_FLOAT_FROM_U = OP_FIRST_OWN,
	OP_FLOAT_FROM_I,
	OP_FLOAT_FROM_BYTE,
	OP_FLOAT_TO_U,
	OP_FLOAT_TO_I,
	OP_FLOAT_RESIZE,
	OP_FLOAT_TRUNCATE,
	OP_FLOAT_FLOOR,
	OP_FLOAT_RECIPROCAL,
	/* v_div_fixup ends a division, and has its dividend and divisor as sources. So the quotient
	 * comes from those, and the approximation in the first source is not needed. */
	OP_FLOAT_QUOTIENT,
	OP_FLOAT_SCALE, /* by a power of two */
	OP_FLOAT_ADD,
	OP_FLOAT_SUB,
	OP_FLOAT_MUL,
	OP_FLOAT_MUL_ADD,
	OP_FLOAT_FUSED_MUL_ADD,

	OP_UNKNOWN, /* its only effect is a result, which is not computed */
	OP_SELECT,
	OP_COMPARE,
	OP_MOVE_PAIR,
	OP_MOVE_FROM_INDEXED,
	OP_MOVE_TO_INDEXED,

	OP_READ_LANE,
	OP_READ_FIRST_LANE,
	OP_WRITE_LANE,
	OP_SWAP,
	OP_SWAP_ROWS,
	OP_PERMUTE_ROWS,
	OP_GATHER_LANES,
	OP_SCATTER_LANES,
	OP_SWIZZLE_LANES,

	OP_LOAD,
	OP_STORE,
	OP_ATOMIC,

	OP_NOTHING,
	OP_BRANCH,
	OP_BRANCH_IF,
	OP_CALL,
	OP_JUMP,
	OP_GET_PC,
	OP_SLEEP,
	OP_BARRIER,
	/* From gfx12 on, a wave signals a barrier and waits for it in separate steps. */
	OP_BARRIER_WAIT,
	OP_BARRIER_SIGNAL,
	OP_BARRIER_INIT,
	OP_BARRIER_JOIN,
	OP_BARRIER_LEAVE,
	OP_END,
	OP_TRAP,
	OP_SET_HALT,
	OP_SEND_MESSAGE,
	OP_QUERY, /* a message with an answer */
	OP_CLOCK,
	OP_GET_REGISTER,
	OP_SET_REGISTER,
	OP_SET_FLOAT_MODE,
	OP_SET_VECTOR_BANKS,
	OP_INDEXING_ON,
	OP_INDEXING_OFF,
	OP_INDEXING_MODE,
	OP_INDEXING_INDEX,
};

static inline bool is_float_operation(unsigned operation)
{
	return operation >= OP_FLOAT_FROM_U && operation < OP_UNKNOWN;
}
