/* Reads register bits as integers or floats, and orders them. SIZE is in bytes: 2, 4 or 8. */
#pragma once

#include "schema/stepper/machine.h"

bool is_denormal(double value, unsigned size);
/* With FLUSHES, a denormal reads as a zero of its sign. */
double float_value(uint64_t bits, unsigned size, bool flushes);

/* These give the ORDER_ bit of LEFT to RIGHT. */
unsigned float_order(double left, double right);
unsigned integer_order(uint64_t left, uint64_t right, unsigned size, bool is_signed);
