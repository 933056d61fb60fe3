/* Every mnemonic as an enumerator, for the files that give them opcode numbers.
 *
 * The opcodes_*.def files say once what each instruction does, whichever GPUs have it:
 *
 *     OPCODE(mnemonic, (destination's words, each source's words), operation, flags, detail)
 *     ALIAS(a later name, mnemonic)
 *
 * The numbering_*.c files then list each generation's mnemonics by encoding and opcode number. */
#pragma once

#include "schema/amdgpu/isa/opcodes.h"

/* clang-format off */
#define LOAD(name, size, flags) OPCODE(name, (((size) + 3) / 4), OP_LOAD, flags, size)
#define STORE(name, size, flags) OPCODE(name, (0, ((size) + 3) / 4), OP_STORE, flags, size)
#define NO_EFFECT(name) OPCODE(name, (0), OP_NOTHING, 0, 0)
#define NOT_STEPPED(name, ...) OPCODE(name, (__VA_ARGS__), OP_UNSUPPORTED, 0, 0)
#define UNCOMPUTED_WITH(name, flags, ...) OPCODE(name, (__VA_ARGS__), OP_UNKNOWN, flags, 0)
#define UNCOMPUTED(name, ...) UNCOMPUTED_WITH(name, 0, __VA_ARGS__)
#define PRODUCT(name, ...) UNCOMPUTED_WITH(name, MATRIX, __VA_ARGS__)

/* A comparison's detail is the set of orders for which it is true. */
enum {
	LT = ORDER_LESS, EQ = ORDER_EQUAL, GT = ORDER_GREATER, NAN_TOO = ORDER_UNORDERED,
	LE = LT | EQ, GE = GT | EQ, NE = LT | GT,
};

#define ORDERED_COMPARISONS(prefix, type, words, operation, flags) \
	OPCODE(prefix##_f_##type, words, operation, flags, 0) \
	OPCODE(prefix##_lt_##type, words, operation, flags, LT) \
	OPCODE(prefix##_eq_##type, words, operation, flags, EQ) \
	OPCODE(prefix##_le_##type, words, operation, flags, LE) \
	OPCODE(prefix##_gt_##type, words, operation, flags, GT) \
	OPCODE(prefix##_ge_##type, words, operation, flags, GE)

#define INTEGER_COMPARISONS(prefix, type, words, flags) \
	ORDERED_COMPARISONS(prefix, type, words, OP_COMPARE, flags) \
	OPCODE(prefix##_ne_##type, words, OP_COMPARE, flags, NE) \
	OPCODE(prefix##_t_##type, words, OP_COMPARE, flags, LE | GT)

#define FLOAT_COMPARISONS(prefix, type, words, operation, flags) \
	ORDERED_COMPARISONS(prefix, type, words, operation, flags) \
	OPCODE(prefix##_lg_##type, words, operation, flags, NE) \
	OPCODE(prefix##_o_##type, words, operation, flags, LE | GT) \
	OPCODE(prefix##_u_##type, words, operation, flags, NAN_TOO) \
	OPCODE(prefix##_nge_##type, words, operation, flags, NAN_TOO | LT) \
	OPCODE(prefix##_nlg_##type, words, operation, flags, NAN_TOO | EQ) \
	OPCODE(prefix##_ngt_##type, words, operation, flags, NAN_TOO | LE) \
	OPCODE(prefix##_nle_##type, words, operation, flags, NAN_TOO | GT) \
	OPCODE(prefix##_neq_##type, words, operation, flags, NAN_TOO | NE) \
	OPCODE(prefix##_nlt_##type, words, operation, flags, NAN_TOO | GE) \
	OPCODE(prefix##_t_##type, words, operation, flags, NAN_TOO | LE | GT) \
	ALIAS(prefix##_tru_##type, prefix##_t_##type)

#define VECTOR_COMPARISONS(prefix, flags) \
	FLOAT_COMPARISONS(prefix, f16, (2, 1, 1), OP_COMPARE, (flags) | FLOAT | HALF) \
	FLOAT_COMPARISONS(prefix, f32, (2, 1, 1), OP_COMPARE, (flags) | FLOAT) \
	FLOAT_COMPARISONS(prefix, f64, (2, 2, 2), OP_COMPARE, (flags) | FLOAT) \
	INTEGER_COMPARISONS(prefix, i16, (2, 1, 1), (flags) | HALF | SIGNED) \
	INTEGER_COMPARISONS(prefix, u16, (2, 1, 1), (flags) | HALF) \
	INTEGER_COMPARISONS(prefix, i32, (2, 1, 1), (flags) | SIGNED) \
	INTEGER_COMPARISONS(prefix, u32, (2, 1, 1), flags) \
	INTEGER_COMPARISONS(prefix, i64, (2, 2, 2), (flags) | SIGNED) \
	INTEGER_COMPARISONS(prefix, u64, (2, 2, 2), flags)

/* Runs of comparisons that every generation numbers in this order. */
#define INTEGER_CONDITIONS(prefix, type) \
	prefix##_lt_##type, prefix##_eq_##type, prefix##_le_##type, prefix##_gt_##type, \
	prefix##_ne_##type, prefix##_ge_##type
#define FLOAT_CONDITIONS(prefix, type) \
	prefix##_lt_##type, prefix##_eq_##type, prefix##_le_##type, prefix##_gt_##type, \
	prefix##_lg_##type, prefix##_ge_##type, prefix##_o_##type, prefix##_u_##type, \
	prefix##_nge_##type, prefix##_nlg_##type, prefix##_ngt_##type, prefix##_nle_##type, \
	prefix##_neq_##type, prefix##_nlt_##type

#define OPCODE(name, ...) name,
#define ALIAS(name, original) name,
enum mnemonic {
	inherited, /* a gap in a numbering */
	unlisted,  /* hides the mnemonic that would be inherited */
#include "schema/amdgpu/isa/opcodes.def"
};
#undef OPCODE
#undef ALIAS

/* ENCODING_FLAT serves the scratch and global encodings too. */
struct opcode_numbering {
	const struct opcode_numbering *base; /* fills the gaps; may be NULL */
	struct {
		const uint16_t *mnemonics;
		size_t count;
	} encodings[ENCODING_COUNT];
};

#define NUMBERS(encoding, ...) \
	[ENCODING_##encoding] = { (const uint16_t[]){ __VA_ARGS__ }, \
				  sizeof((const uint16_t[]){ __VA_ARGS__ }) / sizeof(uint16_t) }
/* clang-format on */

extern const struct opcode_numbering gfx908_numbering, gfx90a_numbering, gfx942_numbering,
	gfx950_numbering, gfx10_numbering, gfx11_numbering, gfx12_numbering, gfx1250_numbering;
