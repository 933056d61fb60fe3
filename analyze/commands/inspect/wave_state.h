/* Prints what the hardware saved of a wave. */
#pragma once

#include "schema/gpu/wave.h"

void print_system_registers(const struct wave *wave);
void print_scalar_registers(const struct wave *wave);
/* The accumulation registers too. */
void print_vector_registers(const struct wave *wave, struct memory *memory);
void print_lds(const struct wave *wave, struct memory *memory);
