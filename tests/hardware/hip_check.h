#pragma once

#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(hipError_t status)
{
	if (status != hipSuccess) {
		fprintf(stderr, "HIP: %s\n", hipGetErrorString(status));
		exit(EXIT_FAILURE);
	}
}
