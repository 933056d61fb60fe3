/* Comparisons, and the single-precision operations from which compilers build integer division. */
#include <math.h>
#include <string.h>

#include "schema/amdgpu/isa/step.h"

enum {
	MODE_SINGLE_ROUNDING = 3 << 0, /* 0 rounds to the nearest */
	MODE_SINGLE_DENORMAL_INPUTS = 1 << 4,
	MODE_SINGLE_DENORMAL_RESULTS = 1 << 5,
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

/* A denormal input may be read as a zero of its sign. */
static uint64_t flush_input(uint64_t bits, bool is_double, uint32_t mode)
{
	uint64_t magnitude = bits & low_bits(is_double ? 63 : 31);
	bool kept = mode & (is_double ? MODE_DOUBLE_DENORMAL_INPUTS : MODE_SINGLE_DENORMAL_INPUTS);

	return kept || magnitude > low_bits(is_double ? 52 : 23) ? bits : bits ^ magnitude;
}

static float float_input(uint32_t bits, uint32_t mode)
{
	return float_of((uint32_t)flush_input(bits, false, mode));
}

static bool is_denormal(float value)
{
	return fpclassify(value) == FP_SUBNORMAL;
}

/* NaN stands for a result that is not known. */
static float float_result(const struct opcode *opcode, uint32_t bits, float a, float b, float c)
{
	volatile float product = a * b; /* rounded, whatever the host's compiler would fuse */
	bool has_denormal = is_denormal(a) || is_denormal(b) || is_denormal(c);

	switch (opcode->operation) {
	case OP_FLOAT_FROM_U:
		return (float)bits;
	case OP_FLOAT_FROM_I:
		return (float)(int32_t)bits;
	case OP_FLOAT_FROM_BYTE:
		return (float)(bits >> 8 * opcode->detail & 0xff);
	case OP_FLOAT_RECIPROCAL:
		/* The hardware's may differ in the last place, which integer division allows for.
		 */
		return has_denormal || is_denormal(1 / a) ? NAN : 1 / a;
	case OP_FLOAT_ADD:
		return a + b;
	case OP_FLOAT_SUB:
		return a - b;
	case OP_FLOAT_MUL:
		return product;
	case OP_FLOAT_MUL_ADD:
		return has_denormal || is_denormal(product) || is_denormal(product + c) ?
			       NAN :
			       product + c;
	case OP_FLOAT_FUSED_MUL_ADD:
		return fmaf(a, b, c);
	default:
		return truncf(a);
	}
}

/* False if the result is not known. */
static bool lane_result(const struct opcode *opcode, const uint32_t inputs[3], uint32_t mode,
			uint32_t *bits)
{
	float value = float_result(opcode, inputs[0], float_input(inputs[0], mode),
				   float_input(inputs[1], mode), float_input(inputs[2], mode));

	if (opcode->operation == OP_FLOAT_TO_U)
		*bits = (uint32_t)fmin(fmax(value, 0), UINT32_MAX);
	else if (opcode->operation == OP_FLOAT_TO_I)
		*bits = (uint32_t)(int32_t)fmin(fmax(value, INT32_MIN), INT32_MAX);
	else
		memcpy(bits, &value, sizeof(value));
	return !isnan(value) && !(mode & MODE_SINGLE_ROUNDING) &&
	       (mode & MODE_SINGLE_DENORMAL_RESULTS || !is_denormal(value));
}

void compute_floats(const struct opcode *opcode, const struct vector *const sources[3],
		    uint32_t mode, struct lanes lanes, struct vector *restrict result)
{
	const struct vector *a = sources[0], *b = sources[1], *c = sources[2];

	each_in_run(lane, lanes) {
		uint32_t inputs[3] = { a->values[lane], b->values[lane], c->values[lane] };
		bool known = lane_result(opcode, inputs, mode, &result->values[lane]);

		result->taints[lane] = computed(a->taints[lane] | b->taints[lane] |
						c->taints[lane] | (known ? 0 : TAINT_UNKNOWN));
	}
}

static double compared_value(uint64_t bits, bool is_double, uint32_t mode)
{
	return is_double ? double_of(flush_input(bits, true, mode)) :
			   float_input((uint32_t)bits, mode);
}

unsigned float_order(uint64_t left, uint64_t right, bool is_double, uint32_t mode)
{
	double a = compared_value(left, is_double, mode),
	       b = compared_value(right, is_double, mode);

	return a < b ? ORDER_LESS : a > b ? ORDER_GREATER : a == b ? ORDER_EQUAL : ORDER_UNORDERED;
}
