/* The table of opcodes. Private to this folder. */
#pragma once

#include "schema/nvidia/sass/instruction.h"

/* Bits 0-8 are the opcode. Bits 9-11, the form, say which source is not a register. */
enum { SASS_OPCODE_BITS = 9, SASS_FORM_BITS = 3 };

/* OPERANDS has a letter for each, in the order in which they are printed.
 *
 *   d u     the result: a register, or a uniform one. D has two words, and W four
 *   p q     predicate results. P and Q are printed only if used
 *   a b c   sources, as the form says. h is a c that only LEA.HI has
 *   e f     registers at bits 32 and 64
 *   i j k   predicate sources. I, J and K count only with SASS_CARRY; n is an i that is usually PT
 *   m       an address, whose uniform register is at bit 32; M has it at bit 64
 *   A       the address of an atomic
 *   C       a place in a constant bank
 *   t       a target. x is a register that is added to it, and X one that replaces it
 *   y z     the uniform predicate or mask of a branch
 *   l L     the truth table of registers, or the two of predicates
 *   s r     a shift; a special register
 *   R       the predicates as one register
 *   v       a 64-bit immediate
 *   B N S   the operands of BAR; of BSYNC; of SHFL */
struct sass_opcode {   /* NOLINT(*.Padding): the fields are in the order of the table's columns */
	uint16_t code; /* with a form, it matches only that form */
	const char *name;
	enum sass_operation operation;
	const char *operands;
	uint32_t flags;
	struct sass_flag_bit {
		uint8_t bit;
		uint32_t flag;
	} flag_bits[4];
	enum address_space space;
	bool has_negation;
	uint8_t first_sm, last_sm; /* 0 for any */
};

/* NULL if there is none. CODE includes the form. */
const struct sass_opcode *sass_find_opcode(unsigned sm, unsigned code);
