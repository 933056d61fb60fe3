// Kernels for the SASS stepper's tests; see store.py. Each waits at once, with no stack, so a wave
// at its first instruction shows what it awaits. tests/system/test_sass.py has the answers.
#include <cstdint>

typedef unsigned long long u64;
typedef long long i64;

#define KERNEL(name) extern "C" __global__ void name(volatile u64 *words, u64 seed)

// Each thread awaits a function of two numbers of its own, so the awaited values show the results.
#define AWAIT(name, result)                                                      \
	KERNEL(name)                                                             \
	{                                                                        \
		u64 x = (seed + threadIdx.x) * 0x9e3779b97f4a7c15;               \
		u64 y = (seed ^ threadIdx.x) * 0xc2b2ae3d27d4eb4f + 0x165667b1;  \
		uint32_t a = x >> 32, b = y >> 32;                               \
		u64 awaited = (result);                                          \
		while (words[64 + threadIdx.x] != awaited) {                     \
		}                                                                \
	}

// Fast-math builds compare with .FTZ, for which a denormal equals zero.
#define IS_ZERO(flags, word)                                                        \
	({                                                                          \
		uint32_t holds;                                                     \
		asm("set.eq" flags ".u32.f32 %0, %1, 0f00000000;"                   \
		    : "=r"(holds) : "f"(__uint_as_float(word)));                    \
		holds & 1;                                                          \
	})

AWAIT(sum, x + y + seed - a)
AWAIT(difference, -x - y + (int)(a - b))
AWAIT(scaled, (x << 3) + y + ((i64)(int)a << 4) + ((b >> 27) + a))
AWAIT(high_product, __umul64hi(x, y) ^ __umulhi(a, b) ^ (u64)__mulhi(a, b) << 32)
AWAIT(signed_product, (i64)(int)a * (int)b + y)
AWAIT(quotient, x / 10007 + a % 1000 + (int)b / 7)
AWAIT(shifts, x << (b & 63) ^ y >> (a & 63) ^ (i64)x >> (a >> 26))
AWAIT(word_shifts, (a << (b & 31)) + ((int)b >> (a & 31)) + __funnelshift_l(a, b, x) + __funnelshift_rc(a, b, y & 63))
AWAIT(extremes, min(x, y) + max((i64)x, (i64)y) + min(a + 5, b) + max((int)a, (int)b) + abs((int)a))
AWAIT(logic, (a & ~b | (uint32_t)x & b) ^ ~y)
AWAIT(bits, __popcll(x) + (__clz(a >> (b & 31)) << 8) + (__ffsll(y << 20) << 16) + ((u64)__brev(b) << 32))
AWAIT(bytes, __byte_perm(a, b, y & 0x7777) + (int8_t)a + (int16_t)b + (uint8_t)(a >> 8))
AWAIT(choices, (x < y ? 1 : 20) + ((i64)x >= (i64)y && a & 4 ? 300 : 4000) + ((int)a < 0 != b > a ? x : y))
AWAIT(denormals, 4 + IS_ZERO(".ftz", a & 0x80800001) + 2 * IS_ZERO("", b & 0x80800001))
AWAIT(shuffles, __shfl_xor_sync(~0u, a, 5) ^ __shfl_up_sync(~0u, b, 3) ^ (u64)(__shfl_down_sync(~0u, a, 2, 8) ^ __shfl_sync(~0u, b, 9, 16)) << 32)
AWAIT(votes, __ballot_sync(~0u, a & 1) + ((u64)__any_sync(~0u, a < b) << 32) + ((u64)__all_sync(~0u, a < b) << 33))
AWAIT(uniform, (seed * seed * 0x123456789 >> (seed & 7)) + min(seed, 3ull) - (seed << 35) + threadIdx.x)

KERNEL(at_least)
{
	while ((i64)words[5] < (i64)seed + 1) {
	}
}

KERNEL(half_word)
{
	while (((volatile uint32_t *)words)[10] != 7)
		__nanosleep(100);
}

KERNEL(lock)
{
	while (atomicCAS((int *)(words + 8), 0, 1) != 0) {
	}
	words[9] = 1;
}

KERNEL(deadline)
{
	for (i64 start = clock64(); words[5] != 7;)
		if (clock64() - start > 1000000000000)
			__trap();
}

KERNEL(abortable)
{
	for (unsigned turns = 0; words[5] != 7;)
		if (++turns % 1024 == 0 && words[9])
			__trap();
}

__device__ __noinline__ u64 peek(volatile u64 *word)
{
	return *word;
}

KERNEL(through_call)
{
	while (peek(words + 5) <= seed) {
	}
}

KERNEL(one_lane)
{
	if (threadIdx.x % 32 == 3)
		while (words[5] != 7) {
		}
	__syncthreads();
	words[9] = 1;
}
