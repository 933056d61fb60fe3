/* The floating-point operations that wait loops use: comparisons of a flag, deadlines in seconds,
 * and the steps from which compilers build integer division. */
#include <math.h>
#include <string.h>

#include "schema/amdgpu/isa/step.h"

/* Half precision shares its MODE bits with double. Each "results" bit follows its "inputs" bit. */
enum {
	MODE_ROUNDING = 15, /* 0 rounds both precisions to the nearest */
	MODE_SINGLE_DENORMAL_INPUTS = 1 << 4,
	MODE_DOUBLE_DENORMAL_INPUTS = 1 << 6,
};

static uint32_t denormal_inputs_bit(unsigned size)
{
	return size == 4 ? MODE_SINGLE_DENORMAL_INPUTS : MODE_DOUBLE_DENORMAL_INPUTS;
}

double float_input(uint64_t bits, unsigned size, uint32_t mode)
{
	return float_value(bits, size, !(mode & denormal_inputs_bit(size)));
}

/* The hardware flushes denormals in an unfused multiply-add, whatever MODE says. */
static double unfused_multiply_add(float a, float b, float c)
{
	volatile float product = a * b; /* rounded, whatever the host's compiler would fuse */
	const float steps[] = { a, b, c, product, product + c };

	for (size_t i = 0; i < COUNT_OF(steps); i++)
		if (is_denormal(steps[i], 4))
			return NAN;
	return product + c;
}

/* NaN stands for a result that is not known. Single precision is computed as double and rounded
 * afterwards, which gives the same result for all but a fused multiply-add. */
static double float_result(const struct opcode *opcode, const uint64_t bits[3], uint32_t mode)
{
	unsigned size = 4U * opcode->words[1];
	double a = float_input(bits[0], size, mode), b = float_input(bits[1], size, mode);
	double c = float_input(bits[2], size, mode);

	switch (opcode->operation) {
	case OP_FLOAT_FROM_U:
		return (uint32_t)bits[0];
	case OP_FLOAT_FROM_I:
		return (int32_t)bits[0];
	case OP_FLOAT_FROM_BYTE:
		return (uint8_t)(bits[0] >> 8 * opcode->detail);
	case OP_FLOAT_RESIZE:
		return a;
	case OP_FLOAT_FLOOR:
		return floor(a);
	case OP_FLOAT_RECIPROCAL:
		/* The hardware's may differ in the last bit, which integer division allows for. */
		return is_denormal(a, size) || is_denormal(1 / a, size) ? NAN : 1 / a;
	case OP_FLOAT_QUOTIENT:
		return c / b;
	case OP_FLOAT_SCALE:
		return ldexp(a, (int32_t)bits[1]);
	case OP_FLOAT_ADD:
		return a + b;
	case OP_FLOAT_SUB:
		return a - b;
	case OP_FLOAT_MUL:
		return a * b;
	case OP_FLOAT_MUL_ADD:
		return unfused_multiply_add((float)a, (float)b, (float)c);
	case OP_FLOAT_FUSED_MUL_ADD:
		return size == 4 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
	default:
		return trunc(a);
	}
}

/* False if the result is not known. */
static bool lane_result(const struct opcode *opcode, const uint64_t inputs[3], uint32_t mode,
			uint64_t *bits)
{
	double value = float_result(opcode, inputs, mode);
	unsigned size = 4U * opcode->words[0];

	*bits = 0;
	if (opcode->operation == OP_FLOAT_TO_U)
		*bits = (uint32_t)fmin(fmax(value, 0), UINT32_MAX);
	else if (opcode->operation == OP_FLOAT_TO_I)
		*bits = (uint32_t)(int32_t)fmin(fmax(value, INT32_MIN), INT32_MAX);
	else
		memcpy(bits, size == 4 ? (void *)&(float){ (float)value } : &value, size);
	return !isnan(value) && !(mode & MODE_ROUNDING) &&
	       (mode & denormal_inputs_bit(size) << 1 || !is_denormal(value, size));
}

void compute_floats(const struct opcode *opcode, const struct wide sources[3], uint32_t mode,
		    struct lanes lanes, struct vector result[restrict 2])
{
	each_in_run(lane, lanes) {
		uint64_t inputs[3] = { 0 }, bits;
		taint_t taint = 0;

		for (unsigned i = opcode->operation == OP_FLOAT_QUOTIENT; i < 3; i++) {
			inputs[i] = wide_value(sources[i], lane);
			taint |= sources[i].words[0]->taints[lane] |
				 sources[i].words[1]->taints[lane];
		}
		if (!lane_result(opcode, inputs, mode, &bits))
			taint |= TAINT_UNKNOWN;
		for (unsigned word = 0; word < 2; word++) {
			result[word].values[lane] = (uint32_t)(bits >> 32 * word);
			result[word].taints[lane] = computed(taint);
		}
	}
}
