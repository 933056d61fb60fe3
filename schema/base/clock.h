#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND UINT64_C(1000000000)

uint64_t clock_ns(clockid_t clock);
uint64_t monotonic_ns(void);
struct timespec timespec_of_ns(uint64_t ns);
