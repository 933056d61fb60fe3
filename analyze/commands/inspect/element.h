/* The types that memory can be read as. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "schema/base/bits.h"

#define ELEMENT_TYPE_NAMES "i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32 or f64"

enum element_kind { ELEMENT_SIGNED, ELEMENT_UNSIGNED, ELEMENT_FLOAT };

struct element_type {
	const char *name, *numpy_name;
	enum element_kind kind;
	unsigned size;
	unsigned text_width;
	uint64_t exponent; /* a float with all these bits set is infinite or NaN */
	/* Exact; NULL for integers. */
	void (*to_doubles)(const void *elements, size_t count, double *out);
};

/* By either name, in any letter case; or NULL. */
const struct element_type *element_type_named(const char *name);
/* SIZE is 1, 2, 4 or 8. */
const struct element_type *element_type_of_signed(unsigned size);

/* Sign-extended if the type is signed. Each copy has a constant size, so that it is one load. */
static inline uint64_t element_bits(const struct element_type *type, const uint8_t *element)
{
	uint64_t bits = *element;
	uint32_t word;
	uint16_t half;

	if (type->size == sizeof(half)) {
		memcpy(&half, element, sizeof(half));
		bits = half;
	} else if (type->size == sizeof(word)) {
		memcpy(&word, element, sizeof(word));
		bits = word;
	} else if (type->size == sizeof(bits)) {
		memcpy(&bits, element, sizeof(bits));
	}
	return type->kind == ELEMENT_SIGNED ? (uint64_t)sign_extend(bits, 8 * type->size) : bits;
}

struct element_text {
	char text[32];
};

/* A float gets enough digits to tell it from its neighbours. */
struct element_text element_text(const struct element_type *type, const void *element, bool hex);
