/* Integer operations, apart from how any GPU encodes them. Scalar and vector forms share these. */
#pragma once

#include <stdbool.h>

/* Each gives its result from the 32-bit sources a, b and c, the instruction's immediate, and the
 * lane's number. The helpers are in arithmetic.c. */
/* clang-format off */
#define WORD_OPERATIONS(X) \
	X(MOVE, a) \
	X(NOT, ~a) \
	X(AND, a & b) \
	X(OR, a | b) \
	X(XOR, a ^ b) \
	X(AND_NOT, a & ~b) \
	X(OR_NOT, a | ~b) \
	X(NAND, ~(a & b)) \
	X(NOR, ~(a | b)) \
	X(XNOR, ~(a ^ b)) \
	X(AND_OR, (a & b) | c) \
	X(OR3, a | b | c) \
	X(XOR3, a ^ b ^ c) \
	X(TRUTH_TABLE, apply_truth_table(a, b, c, immediate)) \
	X(ADD, a + b + c) \
	X(SUB, a - b - c) \
	X(XOR_ADD, (a ^ b) + c) \
	X(MUL, a * b + c) \
	X(MUL_HIGH_U, (uint64_t)a * b >> 32) \
	X(MUL_HIGH_I, (int64_t)(int32_t)a * (int32_t)b >> 32) \
	X(MUL_U24, (a & 0xffffff) * (b & 0xffffff) + c) \
	X(MUL_I24, (uint32_t)signed_24(a) * (uint32_t)signed_24(b) + c) \
	X(MUL_HIGH_U24, (uint64_t)(a & 0xffffff) * (b & 0xffffff) >> 32) \
	X(MUL_HIGH_I24, (int64_t)signed_24(a) * signed_24(b) >> 32) \
	X(MUL_U16, (a & 0xffff) * (b & 0xffff) + c) \
	X(MUL_I16, (uint32_t)((int16_t)a * (int16_t)b) + c) \
	X(DOT2_U, dot_product(a, b, 16, false) + c) \
	X(DOT2_I, dot_product(a, b, 16, true) + c) \
	X(DOT4_U, dot_product(a, b, 8, false) + c) \
	X(DOT4_I, dot_product(a, b, 8, true) + c) \
	X(DOT8_U, dot_product(a, b, 4, false) + c) \
	X(DOT8_I, dot_product(a, b, 4, true) + c) \
	X(ABS, (int32_t)a < 0 ? -a : a) \
	X(ABS_DIFFERENCE, (int32_t)(a - b) < 0 ? b - a : a - b) \
	X(DISTANCE_ADD, MAX(a, b) - MIN(a, b) + c) \
	X(MIN_U, MIN(a, b)) \
	X(MAX_U, MAX(a, b)) \
	X(MIN_I, signed_min(a, b)) \
	X(MAX_I, signed_max(a, b)) \
	X(MIN3_U, MIN(MIN(a, b), c)) \
	X(MAX3_U, MAX(MAX(a, b), c)) \
	X(MIN3_I, signed_min(signed_min(a, b), c)) \
	X(MAX3_I, signed_max(signed_max(a, b), c)) \
	X(MAX_MIN_U, MIN(MAX(a, b), c)) \
	X(MIN_MAX_U, MAX(MIN(a, b), c)) \
	X(MAX_MIN_I, signed_min(signed_max(a, b), c)) \
	X(MIN_MAX_I, signed_max(signed_min(a, b), c)) \
	X(MEDIAN_U, MAX(MIN(a, b), MIN(MAX(a, b), c))) \
	X(MEDIAN_I, signed_max(signed_min(a, b), signed_min(signed_max(a, b), c))) \
	X(SHL, a << (b & 31)) \
	X(SHR, a >> (b & 31)) \
	X(SAR, (int32_t)a >> (b & 31)) \
	X(SHL_16, a << (b & 15)) \
	X(SHR_16, (int32_t)a >> (b & 15)) \
	X(SHL_ADD, (a << (b & 31)) + c) \
	X(SHL_OR, (a << (b & 31)) | c) \
	X(ADD_SHL, (a + b) << (c & 31)) \
	X(SHL1_ADD, (a << 1) + b) \
	X(SHL2_ADD, (a << 2) + b) \
	X(SHL3_ADD, (a << 3) + b) \
	X(SHL4_ADD, (a << 4) + b) \
	X(ALIGN_BITS, ((uint64_t)a << 32 | b) >> (c & 31)) \
	X(ALIGN_BYTES, ((uint64_t)a << 32 | b) >> (c & 3) * 8) \
	X(PERMUTE_BYTES, permute_bytes((uint64_t)a << 32 | b, c)) \
	X(FIELD_MASK, low_bits(a & 31) << (b & 31)) \
	X(FIELD_INSERT, (a & b) | (~a & c)) \
	X(FIELD_U, (a >> (b & 31)) & low_bits(c & 31)) \
	X(FIELD_I, signed_field((int32_t)a, b & 31, c & 31)) \
	X(PACKED_FIELD_U, (a >> (b & 31)) & low_bits(b >> 16 & 127)) \
	X(PACKED_FIELD_I, signed_field((int32_t)a, b & 31, b >> 16 & 127)) \
	X(EXTEND_8, (int8_t)a) \
	X(EXTEND_16, (int16_t)a) \
	X(PACK_LOW_LOW, (a & 0xffff) | b << 16) \
	X(PACK_LOW_HIGH, (a & 0xffff) | (b & 0xffff0000)) \
	X(PACK_HIGH_LOW, a >> 16 | b << 16) \
	X(PACK_HIGH_HIGH, a >> 16 | (b & 0xffff0000)) \
	X(PACK_SATURATED_U, MIN(a, 0xffff) | MIN(b, 0xffff) << 16) \
	X(PACK_SATURATED_I, (saturate_i16(a) & 0xffff) | saturate_i16(b) << 16) \
	X(REVERSE, reverse_bits(a) >> 32) \
	X(COUNT_ONES, count_ones(a) + b) \
	X(COUNT_ZEROS, count_ones(~a)) \
	X(COUNT_LOW_LANES, count_ones(a & low_bits(lane)) + b) \
	X(COUNT_HIGH_LANES, count_ones(a & low_bits(lane) >> 32) + b) \
	X(FIRST_ONE, trailing_zeros(a)) \
	X(FIRST_ZERO, trailing_zeros(~a)) \
	X(LEADING_ZEROS, leading_zeros((uint64_t)a << 32)) \
	X(LEADING_SIGNS, leading_zeros((uint64_t)((int32_t)a < 0 ? ~a : a) << 32)) \
	X(TEST_BIT_0, ~a >> (b & 31) & 1) \
	X(TEST_BIT_1, a >> (b & 31) & 1) \
	X(CLEAR_BIT, b & ~(1U << (a & 31))) \
	X(SET_BIT, b | 1U << (a & 31)) \
	X(WHOLE_QUADS, whole_quads(a))

/* The same, with sources and results of up to 64 bits. */
#define WIDE_OPERATIONS(X) \
	X(SHL_64, a << (b & 63)) \
	X(SHR_64, a >> (b & 63)) \
	X(SAR_64, (int64_t)a >> (b & 63)) \
	X(SHL_ADD_64, (a << (b & 7)) + c) \
	X(ADD_64, a + b) \
	X(SUB_64, a - b) \
	X(MIN_U64, MIN(a, b)) \
	X(MAX_U64, MAX(a, b)) \
	X(MIN_I64, MIN((int64_t)a, (int64_t)b)) \
	X(MAX_I64, MAX((int64_t)a, (int64_t)b)) \
	X(MUL_U64, a * b + c) \
	X(MUL_I64, (uint64_t)((int64_t)(int32_t)a * (int32_t)b) + c) \
	X(FIELD_MASK_64, low_bits(a & 63) << (b & 63)) \
	X(PACKED_FIELD_U64, (a >> (b & 63)) & low_bits(b >> 16 & 127)) \
	X(PACKED_FIELD_I64, signed_field((int64_t)a, b & 63, b >> 16 & 127)) \
	X(REVERSE_64, reverse_bits(a)) \
	X(COUNT_ONES_64, count_ones(a)) \
	X(COUNT_ZEROS_64, count_ones(~a)) \
	X(FIRST_ONE_64, trailing_zeros(a)) \
	X(FIRST_ZERO_64, trailing_zeros(~a)) \
	X(LEADING_ZEROS_64, leading_zeros(a)) \
	X(LEADING_SIGNS_64, leading_zeros((int64_t)a < 0 ? ~a : a)) \
	X(TEST_BIT_0_64, ~a >> (b & 63) & 1) \
	X(TEST_BIT_1_64, a >> (b & 63) & 1) \
	X(CLEAR_BIT_64, b & ~(UINT64_C(1) << (a & 63))) \
	X(SET_BIT_64, b | UINT64_C(1) << (a & 63)) \
	X(QUAD_MASK, quad_mask(a)) \
	X(DOUBLE_BITS, double_bits(a))

#define OPERATION_NAME(name, result) OP_##name,

enum operation {
	OP_UNSUPPORTED,
	WORD_OPERATIONS(OPERATION_NAME)
	WIDE_OPERATIONS(OPERATION_NAME)
	OP_FIRST_OWN, /* a vendor numbers its other operations from here */
};
/* clang-format on */

static inline bool is_wide_operation(enum operation operation)
{
	return operation >= OP_SHL_64 && operation < OP_FIRST_OWN;
}
