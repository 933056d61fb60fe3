/* DWARF expressions, with AMD's operations in both of their encodings. */
#pragma once

#include "analyze/amdgpu/unwind/location.h"
#include "schema/base/cursor.h"

enum { EXPRESSION_STACK_LIMIT = 32, EXPRESSION_STEP_LIMIT = 256, BASE_TYPE_LIMIT = 12 };

/* What expressions refer to in their unit. */
struct unit_tables {
	struct cursor addresses; /* its part of .debug_addr */
	size_t type_count;
	struct base_type {
		uint32_t offset;
		uint8_t size;
		bool is_signed;
	} types[BASE_TYPE_LIMIT];
};

/* What the location of a variable needs, and a CFI expression does not. */
struct variable_context {
	const struct unit_tables *tables;
	struct cursor frame_base; /* empty in a kernel whose frame starts at 0 */
	uint64_t bias;
	unsigned stack_unit; /* what the stack pointer adds for one byte of a lane */
	bool is_scalar, in_kernel;
};

struct evaluation {
	struct location_reader *reader;
	const struct variable_context *variable;
	unsigned lane_count, lane;

	/* The rest is set by expression_evaluate(). A vector register stands for the current lane's
	 * word in it, unless the expression computes with the lane's number itself. */
	bool names_lane;
	struct pieces pieces;
};

/* FIRST, unless NULL, starts on the stack. False if the expression is wrong, unsupported or
 * needs something unknown. The result holds for all lanes, unless it names the lane or the
 * reader has varied. */
bool expression_evaluate(struct evaluation *evaluation, struct cursor expression,
			 const struct location *first, struct location *result);
