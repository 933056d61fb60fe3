#include "schema/stepper/numbers.h"

#include <math.h>

#include "schema/base/bits.h"

bool is_denormal(double value, unsigned size)
{
	return value != 0 && fabs(value) < (size == 2 ? 0x1p-14 : size == 4 ? 0x1p-126 : 0x1p-1022);
}

static double half_value(uint16_t bits)
{
	int exponent = (int)bit_field(bits, 14, 10);
	double fraction = bit_field(bits, 9, 0);
	double magnitude = exponent == 31 ? (fraction != 0 ? NAN : INFINITY) :
			   exponent	  ? ldexp(1024 + fraction, exponent - 25) :
					    ldexp(fraction, -24);

	return bits >> 15 ? -magnitude : magnitude;
}

double float_value(uint64_t bits, unsigned size, bool flushes)
{
	union {
		uint64_t bits;
		double wide;
		float narrow;
	} as = { bits };
	double value = size == 2 ? half_value((uint16_t)bits) : size == 4 ? as.narrow : as.wide;

	return flushes && is_denormal(value, size) ? copysign(0, value) : value;
}

unsigned float_order(double left, double right)
{
	return left < right  ? ORDER_LESS :
	       left > right  ? ORDER_GREATER :
	       left == right ? ORDER_EQUAL :
			       ORDER_UNORDERED;
}

unsigned integer_order(uint64_t left, uint64_t right, unsigned size, bool is_signed)
{
	int order = is_signed ? COMPARE(sign_extend(left, 8 * size), sign_extend(right, 8 * size)) :
				COMPARE(left, right);

	return order < 0 ? ORDER_LESS : order ? ORDER_GREATER : ORDER_EQUAL;
}
