/* Comparisons, and the single-precision operations from which compilers build integer division. */
#include <math.h>
#include <string.h>

#include "schema/isa/arithmetic.h"

enum {
	MODE_SINGLE_ROUNDING = 3 << 0, /* 0 rounds to the nearest */
	MODE_SINGLE_DENORMAL_INPUTS = 1 << 4,
	MODE_DOUBLE_DENORMAL_INPUTS = 1 << 6,
};

static float float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static double double_of(uint64_t bits)
{
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static bool is_ordinary(float value)
{
	return !isnan(value) && (value == 0 || isinf(value) || isnormal(value));
}

static bool store_float(float value, uint32_t *bits)
{
	memcpy(bits, &value, sizeof(value));
	return is_ordinary(value);
}

static bool float_result(const struct opcode *opcode, uint32_t bits, float b, float c,
			 uint32_t *result)
{
	float a = float_of(bits);
	volatile float product = a * b; /* rounded, whatever the host's compiler would fuse */

	if (opcode->flags & FLOAT && !(is_ordinary(a) && is_ordinary(b) && is_ordinary(c)))
		return false;
	switch (opcode->operation) {
	case OP_FLOAT_FROM_U:
		return store_float((float)bits, result);
	case OP_FLOAT_FROM_I:
		return store_float((float)(int32_t)bits, result);
	case OP_FLOAT_FROM_BYTE:
		return store_float((float)(bits >> 8 * opcode->detail & 0xff), result);
	case OP_FLOAT_TO_U:
		*result = (uint32_t)fmin(fmax(a, 0), UINT32_MAX);
		return true;
	case OP_FLOAT_TO_I:
		*result = (uint32_t)(int32_t)fmin(fmax(a, INT32_MIN), INT32_MAX);
		return true;
	case OP_FLOAT_TRUNCATE:
		return store_float(truncf(a), result);
	case OP_FLOAT_RECIPROCAL:
		/* The hardware's may differ in the last place, which division corrects for. */
		return store_float(a == 0 ? copysignf(INFINITY, a) : 1 / a, result);
	case OP_FLOAT_ADD:
		return store_float(a + b, result);
	case OP_FLOAT_SUB:
		return store_float(a - b, result);
	case OP_FLOAT_MUL:
		return store_float(product, result);
	case OP_FLOAT_MUL_ADD:
		return is_ordinary(product) && store_float(product + c, result);
	case OP_FLOAT_FUSED_MUL_ADD:
		return store_float(fmaf(a, b, c), result);
	default:
		return false;
	}
}

void compute_floats(const struct opcode *opcode, const struct vector *const sources[3],
		    uint32_t mode, struct lanes lanes, struct vector *restrict result)
{
	const struct vector *a = sources[0], *b = sources[1], *c = sources[2];

	each_in_run(lane, lanes) {
		result->values[lane] = 0;
		bool known = !(mode & MODE_SINGLE_ROUNDING) &&
			     float_result(opcode, a->values[lane], float_of(b->values[lane]),
					  float_of(c->values[lane]), &result->values[lane]);

		result->taints[lane] = computed(a->taints[lane] | b->taints[lane] |
						c->taints[lane] | (known ? 0 : TAINT_UNKNOWN));
	}
}

static bool may_be_flushed(uint64_t bits, bool is_double, uint32_t mode)
{
	if (mode & (is_double ? MODE_DOUBLE_DENORMAL_INPUTS : MODE_SINGLE_DENORMAL_INPUTS))
		return false;
	uint64_t magnitude = bits & low_bits(is_double ? 63 : 31);

	return magnitude && magnitude <= low_bits(is_double ? 52 : 23);
}

unsigned float_order(uint64_t left, uint64_t right, bool is_double, uint32_t mode)
{
	double a = is_double ? double_of(left) : float_of((uint32_t)left);
	double b = is_double ? double_of(right) : float_of((uint32_t)right);

	if (may_be_flushed(left, is_double, mode) || may_be_flushed(right, is_double, mode))
		return 0;
	return a < b ? ORDER_LESS : a > b ? ORDER_GREATER : a == b ? ORDER_EQUAL : ORDER_UNORDERED;
}
