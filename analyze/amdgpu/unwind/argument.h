/* One value in each lane of a wave. */
#pragma once

#include "schema/amdgpu/family.h"

struct argument {
	uint64_t lanes; /* that are known */
	bool is_uniform;
	bool is_entry_value; /* false if the function may have changed it since it was called */
	uint64_t value;	     /* in the lowest of the lanes */
	uint64_t values[MAX_LANES]; /* set only for those lanes, and only unless is_uniform */
};
