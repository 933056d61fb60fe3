/* A wave's system registers by name, for people to read. */
#pragma once

#include "schema/amdgpu/wave.h"

enum { SYSTEM_REGISTER_LIMIT = 32 };

struct system_register {
	const char *name;
	unsigned size; /* 4 or 8 bytes */
	uint64_t value;
};

/* Lists those that the wave's family saves, and returns how many. */
size_t wave_system_registers(const struct wave *wave,
			     struct system_register registers[SYSTEM_REGISTER_LIMIT]);
