#include "analyze/commands/inspect/element.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"

static float float_of_bits(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static uint32_t half_at(const void *elements, size_t index)
{
	uint16_t bits;

	memcpy(&bits, (const uint8_t *)elements + index * sizeof(bits), sizeof(bits));
	return bits;
}

static void f16_to_doubles(const void *elements, size_t count, double *out)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t bits = half_at(elements, i), magnitude = bits & 0x7fff;
		/* A float's exponent bias is 127 and a half's is 15. */
		uint32_t bias = magnitude >= 0x7c00 ? 2 * 112 : 112;
		float value = magnitude < 0x400 ? (float)magnitude * 0x1p-24F :
						  float_of_bits((magnitude << 13) + (bias << 23));

		out[i] = copysignf(value, float_of_bits(bits << 16));
	}
}

static void bf16_to_doubles(const void *elements, size_t count, double *out)
{
	for (size_t i = 0; i < count; i++)
		out[i] = float_of_bits(half_at(elements, i) << 16);
}

static void f32_to_doubles(const void *elements, size_t count, double *out)
{
	for (size_t i = 0; i < count; i++) {
		float value;

		memcpy(&value, (const uint8_t *)elements + i * sizeof(value), sizeof(value));
		out[i] = value;
	}
}

static void f64_to_doubles(const void *elements, size_t count, double *out)
{
	memcpy(out, elements, count * sizeof(*out));
}

static const struct element_type types[] = {
	{ "i8", "int8", ELEMENT_SIGNED, 1, 4, 0, NULL },
	{ "i16", "int16", ELEMENT_SIGNED, 2, 6, 0, NULL },
	{ "i32", "int32", ELEMENT_SIGNED, 4, 11, 0, NULL },
	{ "i64", "int64", ELEMENT_SIGNED, 8, 20, 0, NULL },
	{ "u8", "uint8", ELEMENT_UNSIGNED, 1, 3, 0, NULL },
	{ "u16", "uint16", ELEMENT_UNSIGNED, 2, 5, 0, NULL },
	{ "u32", "uint32", ELEMENT_UNSIGNED, 4, 10, 0, NULL },
	{ "u64", "uint64", ELEMENT_UNSIGNED, 8, 20, 0, NULL },
	{ "f16", "float16", ELEMENT_FLOAT, 2, 11, 0x7c00, f16_to_doubles },
	{ "bf16", "bfloat16", ELEMENT_FLOAT, 2, 11, 0x7f80, bf16_to_doubles },
	{ "f32", "float32", ELEMENT_FLOAT, 4, 15, 0x7f800000, f32_to_doubles },
	{ "f64", "float64", ELEMENT_FLOAT, 8, 24, UINT64_C(0x7ff) << 52, f64_to_doubles },
};

const struct element_type *element_type_named(const char *name)
{
	return array_find(type, types,
			  !strcasecmp(name, type->name) || !strcasecmp(name, type->numpy_name));
}

const struct element_type *element_type_of_signed(unsigned size)
{
	return &types[__builtin_ctz(size)];
}

static struct element_text float_text(const struct element_type *type, const void *element)
{
	enum { HALF_DIGITS = 5 };
	struct element_text result;
	bool is_double = type->size == sizeof(double), is_single = type->size == sizeof(float);
	double value;

	type->to_doubles(element, 1, &value);
	if (isnan(value))
		return (struct element_text){ "nan" };
	for (int digits = is_double ? DBL_DIG : is_single ? FLT_DIG : HALF_DIGITS;; digits++) {
		snprintf(result.text, sizeof(result.text), "%.*g", MIN(digits, DBL_DECIMAL_DIG),
			 value);
		if (is_double ? strtod(result.text, NULL) == value :
				!is_single || strtof(result.text, NULL) == value)
			return result;
	}
}

struct element_text element_text(const struct element_type *type, const void *element, bool hex)
{
	struct element_text result;
	uint64_t bits = element_bits(type, element);

	if (hex)
		snprintf(result.text, sizeof(result.text), "%0*" PRIx64,
			 (int)MIN(2 * type->size, 16), bits & low_bits(8 * type->size));
	else if (type->kind == ELEMENT_FLOAT)
		return float_text(type, element);
	else if (type->kind == ELEMENT_SIGNED)
		snprintf(result.text, sizeof(result.text), "%" PRId64, (int64_t)bits);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64, bits);
	return result;
}
