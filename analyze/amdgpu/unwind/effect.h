/* What an instruction does to registers and the stack, as far as the prologue scan cares. */
#pragma once

#include <stddef.h>

#include "analyze/amdgpu/unwind/registers.h"

enum effect_kind {
	EFFECT_WRITE, /* its results are not followed */
	EFFECT_MOVE,
	EFFECT_ADD,
	EFFECT_SUBTRACT,
	EFFECT_AND,
	EFFECT_OR,
	EFFECT_XOR,
	EFFECT_SHIFT_RIGHT,
	EFFECT_SELECT,
	EFFECT_COMPARE,	  /* of lanes; those that are off give 0 */
	EFFECT_READ_LANE, /* the second source is the lane */
	EFFECT_WRITE_LANE,
	EFFECT_LOAD, /* these two may reach the stack; other accesses are plain writes */
	EFFECT_STORE,
	EFFECT_SET_BANKS, /* `offset` is 0 if every vector operand now names v0 to v255 */
	EFFECT_GET_PC,
	EFFECT_CALL,
	EFFECT_BRANCH_IF,
	EFFECT_BRANCH, /* from here on, the next instruction does not follow */
	EFFECT_JUMP,
	EFFECT_END,
};

/* Registers, or a constant. All zeros is neither. */
struct term {
	uint16_t reg, count;
	bool is_constant;
	int32_t constant;
};

enum access_form {
	ACCESS_FLAT,
	ACCESS_SCRATCH, /* the stack pointer counts lane bytes */
	ACCESS_BUFFER,	/* it counts wave bytes */
};

struct effect {
	uint8_t size;
	enum effect_kind kind;
	bool saves_exec; /* the result gets exec, and exec gets the operation on it and source 0 */
	struct term result, other_result;
	struct term sources[2];
	struct term possible[2]; /* what it may also write */
	int32_t offset;		 /* of an access, or a branch's from the next instruction */

	enum access_form form;
	struct term data;    /* of a store; empty if it is not whole words */
	struct term address; /* the one register that the offset is added to, or empty */
};

static inline struct term term_of(unsigned reg, unsigned count)
{
	return (struct term){ .reg = (uint16_t)reg, .count = (uint16_t)count };
}

static inline struct term term_constant(int32_t constant)
{
	return (struct term){ .is_constant = true, .constant = constant };
}

/* False if the bytes are no instruction. */
bool effect_decode(const struct code_target *target, const uint8_t *bytes, size_t size,
		   struct effect *effect);
