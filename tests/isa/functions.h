/* Functions that are compiled both for the GPU and for the host, whose results must agree.
 * After changing them, run build.sh. */
#pragma once

#include <stdint.h>

#ifdef __AMDGPU__
#define IN_SPACE(number) __attribute__((address_space(number)))
#else
#define IN_SPACE(number)
#endif

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef u16 __attribute__((may_alias)) any_u16;
typedef u32 __attribute__((may_alias)) any_u32;
typedef u64 __attribute__((may_alias)) any_u64;
typedef u16 u16x2 __attribute__((vector_size(4)));
typedef i16 i16x2 __attribute__((vector_size(4)));
typedef u8 u8x4 __attribute__((vector_size(4)));
typedef u32 u32x16 __attribute__((vector_size(64)));

#if defined(__AMDGPU__) && defined(__OPTIMIZE__)
#define FUNCTION static inline __attribute__((always_inline)) u64
#else
#define FUNCTION static inline u64
#endif

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))
#define MIX(value) (h = (h << 7 | h >> 57) + (u64)(value))

/* clang-format off */
#define ARITHMETIC(name, U, I, bits) \
	FUNCTION name(u64 a, u64 b) \
	{ \
		U x = (U)a, y = (U)b, z = (U)(a >> 17), n = y % (bits); \
		u64 h = 0; \
		MIX((U)(x + y + z)), MIX((U)(x - y)), MIX((U)((u64)x * y + z)), MIX((U)(7 - x)); \
		MIX((U)((x & y) | z)), MIX((U)~(x ^ y)), MIX((U)(x & ~z)), MIX((U)(y | ~z)); \
		MIX((U)((x & z) | (~x & y))), MIX((U)((x ^ z) + y)), MIX((U)~(y | z)); \
		MIX((U)(x << n)), MIX(x >> n), MIX((I)x >> n), MIX((U)((x << 2) + z)); \
		MIX((U)(x >> n | x << (((bits) - n) % (bits)))), MIX(x >> 3 & 15); \
		MIX((I)(U)(x << 2) >> 5), MIX(LEAST(x, y)), MIX(MOST((I)x, (I)y)); \
		MIX(LEAST(LEAST((I)x, (I)y), (I)z)), MIX(MOST(MOST(x, y), z)); \
		MIX(MOST(LEAST((I)x, 50), -9)), MIX((U)((I)x < 0 ? -x : x)); \
		MIX((U)(x + y) < x ? (U)-1 : (U)(x + y)), MIX(x > y ? (U)(x - y) : 0); \
		MIX((x < y) + 2 * ((I)x <= (I)z) + 4 * (x == y) + 8 * ((I)y > -100) + 16 * (z >= 200)); \
		return h; \
	}
/* clang-format on */

ARITHMETIC(bytes, u8, i8, 8)
ARITHMETIC(halves, u16, i16, 16)
ARITHMETIC(words, u32, i32, 32)
ARITHMETIC(longs, u64, i64, 64)

FUNCTION products(u64 a, u64 b)
{
	i32 x = (i32)((u32)a << 8) >> 8, y = (i32)((u32)b << 8) >> 8;
	u64 h = 0;

	MIX((u64)(u32)a * (u32)b >> 32), MIX((i64)(i32)a * (i32)b >> 32);
	MIX((u64)((i64)(i32)a * (i32)(b >> 9)) + b), MIX((i64)x * y);
	MIX((a >> 40) * (b >> 40)), MIX((unsigned __int128)a * b >> 64);
	MIX((i16)a * (i16)b), MIX((u32)(u8)(a >> 8) * (u16)(b >> 16));
	return h;
}

FUNCTION quotients(u64 a, u64 b)
{
	u64 h = 0, divisor = b | 2;

	MIX(a / divisor), MIX((i64)(a | 1) % (i64)divisor);
	MIX((u32)a % (u32)divisor), MIX((i32)(a | 1) / (i32)divisor);
	MIX((u16)a / (u16)divisor), MIX((i16)(a | 1) / (i16)divisor), MIX((u8)a % (u8)divisor);
	MIX(a / 10), MIX((i32)b % 7);
	return h;
}

/* Without optimisation, LLVM 23 miscompiles the builtin from gfx11 on: it copies only 16 bits. */
FUNCTION swap_bytes(u64 a)
{
#ifdef __OPTIMIZE__
	return __builtin_bswap64(a);
#else
	u64 swapped = 0;

	for (int i = 0; i < 64; i += 8)
		swapped = swapped << 8 | (a >> i & 0xff);
	return swapped;
#endif
}

FUNCTION bits(u64 a, u64 b)
{
	u32 x = (u32)a, n = (u32)b & 31;
	u64 h = 0;

	MIX(__builtin_popcountll(a)), MIX(__builtin_popcount(~x)), MIX(__builtin_ffs((i32)x));
	MIX(a ? __builtin_clzll(a) : 64), MIX(b ? __builtin_ctzll(b) : 64);
	MIX(x ? __builtin_clz(x) : -1), MIX(swap_bytes(a)), MIX(__builtin_clrsb((i32)x));
	MIX(x & ((1U << n) - 1)), MIX(x | 1U << n), MIX(a >> (b & 63) & 1 ? b : a);
	MIX((x & 0xffff) | (u32)b << 16), MIX(a & 0xffffffff80000000), MIX(b ^ 0x80000001);
	MIX((i64)a < -100000), MIX(a > 0x90000000);
	return h;
}

FUNCTION packed(u64 a, u64 b)
{
	u16x2 x = (u16x2)(u32)a, y = (u16x2)(u32)b, turned = { y[1], y[0] };
	u8x4 p = (u8x4)(u32)(a >> 32), q = (u8x4)(u32)(b >> 32);
	u64 h = 0;

	MIX((u32)(x + turned)), MIX((u32)(x - y)), MIX((u32)(x * y + turned)), MIX((u32)(x + 3));
	MIX((u32)(x << (y & 15))), MIX((u32)(x >> (turned & 15))), MIX((u32)((i16x2)x >> 3));
	MIX((u32)(p + q)), MIX((u32)(p * q)), MIX((u32)(p > q));
	MIX((u32)((u8x4){ p[2], q[0], p[3], q[1] }));
	return h;
}

FUNCTION float_order(u64 a, u64 b)
{
	union {
		u64 bits;
		double wide;
		float narrow;
	} x = { a }, y = { b };
	u64 h = 0;

	MIX(x.wide < y.wide), MIX(x.wide != y.wide), MIX(!(-x.wide >= 2)), MIX(x.wide > 1000);
	MIX(x.narrow <= y.narrow), MIX(__builtin_fabsf(x.narrow) > 0.5f);
	MIX(__builtin_isunordered(x.narrow, y.narrow));
	return h;
}

/* clang-format off */
/* What a deadline in seconds needs. No result is a NaN, or is left for the compiler to fuse. */
#define FLOAT_ARITHMETIC(name, F, U, suffix) \
	FUNCTION name(u64 a, u64 b) \
	{ \
		F x = (F)a, y = (F)(b | 1), z = (F)(i32)(a >> 9), quotient = x / y; \
		union { F value; U bits; } as[] = { \
			{ x + z }, { y * z }, { quotient }, { z / 1000 }, { -y / 3 }, \
			{ __builtin_fma##suffix(x, z, -y) }, { __builtin_floor##suffix(z / 7) }, \
			{ (F)(float)((double)z / (u32)(b | 1)) }, { (F)(i64)b }, \
		}; \
		u64 h = 0; \
		for (u32 i = 0; i < sizeof(as) / sizeof(*as); i++) \
			MIX(as[i].bits); \
		MIX((u64)(x / 3)), MIX((i32)(z / 5)), MIX((u32)((F)(u32)b / 9)), MIX(quotient > 2); \
		return h; \
	}

FLOAT_ARITHMETIC(singles, float, u32, f)
FLOAT_ARITHMETIC(doubles, double, u64, )
/* clang-format on */

FUNCTION half_order(u64 a, u64 b)
{
	/* Without bit 10, neither is a NaN. */
	u16 p = a & 0xfbff, q = b & 0xfbff;
#ifdef __AMDGPU__
	_Float16 x = __builtin_bit_cast(_Float16, p), y = __builtin_bit_cast(_Float16, q), two = 2;
#else
	/* Not every host compiler has the type, but sign and magnitude give the same order. */
	i32 x = p >> 15 ? -(p & 0x7fff) : p, y = q >> 15 ? -(q & 0x7fff) : q, two = 0x4000;
#endif
	u64 h = 0;

	MIX(x < y), MIX(x == y), MIX(y != 0), MIX(x >= two), MIX(y > -two);
	return h;
}

FUNCTION branches(u64 a, u64 b)
{
	u64 h = 0;

	for (u32 i = 0; i < a % 8; i++) {
		if (b >> i & 1)
			continue;
		switch ((a >> i) % 4) {
		case 0:
			MIX(b);
			break;
		case 1:
			if (h > b)
				return h;
			break;
		default:
			for (u32 left = (u32)b >> 8 & 15; left; left &= left - 1)
				MIX(left);
		}
	}
	return h;
}

FUNCTION arrays(u64 a, u64 b)
{
	volatile u16 stack[24];
	u32x16 registers = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 };
	u64 h = 0;

	for (u32 i = 0; i < 24; i++)
		stack[i] = (u16)(a >> i);
	registers *= (u32)(a >> 32);
	registers[b % 16] = 99;
	MIX((i16)stack[b % 24]), MIX(registers[a % 16]);
	return h;
}

static __attribute__((noinline)) u64 recurse(u64 a, u32 depth)
{
	return depth ? recurse(a * 3, depth - 1) * a + depth : a;
}

static __attribute__((noinline)) u64 scale(u64 a, u32 factor)
{
	return a * factor;
}

FUNCTION calls(u64 a, u64 b)
{
	u64 (*volatile chosen)(u64, u32) = a & 1 ? recurse : scale;

	return chosen(a, b % 4) ^ recurse(b, (u32)a % 3);
}

FUNCTION tables(u64 a, u64 b)
{
	static const i8 small[] = { -128, 5, -1, 127, 0, 9, -77 };
	static const u16 halves[] = { 0x8001, 2, 0xffff, 0x1234, 7 };
	static const u32 words[][3] = { { 1, 2, 3 }, { 0x80000000, 5, 6 }, { 7, 0xffffffff, 9 } };
	const u32 *row = words[(u32)a % 3];
	u64 h = 0;

	MIX(small[(u32)a % 7]), MIX((u8)small[(u32)b % 7]), MIX(halves[(u32)a % 5]);
	MIX((i16)halves[(u32)b % 5]), MIX(row[0]), MIX(row[1]), MIX(row[2]);
	return h;
}

enum { AREA_SIZE = 64 };

#ifdef __AMDGPU__
static u64 first_lane(u64 value)
{
	return (u64)(u32)__builtin_amdgcn_readfirstlane((u32)(value >> 32)) << 32 |
	       (u32)__builtin_amdgcn_readfirstlane((u32)value);
}
#else
#define first_lane(value) (value)
#endif

/* Each lane's area is reached from one base, above them all, by a negative index. */
FUNCTION global_indexed(u64 a, u64 b, u64 address)
{
	u64 base = first_lane(address) + 64 * AREA_SIZE;
	IN_SPACE(1) any_u32 *words = (IN_SPACE(1) any_u32 *)(uintptr_t)base;
	i32 index = (i32)(address - base) / 4 + (i32)(a % 8);
	u32 loaded = words[index];

	words[index + 8] = (u32)b;
	return loaded;
}

#ifdef __AMDGPU__
#define KEEP_IN_REGISTER(value) __asm__ volatile("" : "+v"(value))
#define UNROLL _Pragma("unroll")
#else
#define KEEP_IN_REGISTER(value) (void)0
#define UNROLL
#endif

/* Keeps so many values that gfx1250 needs registers past v255. */
FUNCTION banks(u64 a, u64 b, u64 address)
{
	enum { COUNT = 800, STRIDE = 263 };
	IN_SPACE(1) volatile any_u32 *words = (IN_SPACE(1) any_u32 *)(uintptr_t)address;
	u32 live[COUNT], sum = (u32)b;

	UNROLL
	for (u32 i = 0; i < COUNT; i++) {
		live[i] = i % 100 ? (u32)a + i : words[i / 100];
		KEEP_IN_REGISTER(live[i]);
	}
	KEEP_IN_REGISTER(sum);
	UNROLL
	for (u32 i = 0; i < COUNT; i++) {
		sum = (sum ^ live[i]) * 3 + live[i * STRIDE % COUNT];
		if (i % 100 == 50)
			words[8 + i / 100] = live[i];
	}
	return sum;
}

/* clang-format off */
#define ATOMICS(type, p) \
	MIX(__atomic_fetch_add(p, (type)a, __ATOMIC_RELAXED)); \
	MIX(__atomic_fetch_xor(p, (type)b, __ATOMIC_RELAXED)); \
	__atomic_fetch_sub(p, (type)b, __ATOMIC_RELAXED); \
	MIX(__atomic_fetch_or(p, (type)a, __ATOMIC_RELAXED)); \
	MIX(__atomic_fetch_and(p, (type)b, __ATOMIC_RELAXED)); \
	MIX(__atomic_exchange_n(p, (type)(a & 1), __ATOMIC_SEQ_CST)); \
	MIX(__sync_val_compare_and_swap(p, (type)(b & 1), (type)a))

/* Each changes the AREA_SIZE bytes at ADDRESS. */
#define ACCESSES(name, space) \
	FUNCTION name(u64 a, u64 b, u64 address) \
	{ \
		typedef struct __attribute__((packed, may_alias)) { u64 value; } unaligned; \
		typedef struct __attribute__((may_alias)) { u32 words[7]; } block; \
		space u8 *area = (space u8 *)(uintptr_t)address; \
		space any_u32 *word = (space any_u32 *)area; \
		volatile space any_u16 *half = (space any_u16 *)area; \
		u64 h = 0; \
		MIX(area[a % 64]), MIX((i8)area[b % 64]), MIX((i16)half[a % 32]); \
		MIX(word[1] + word[5]), MIX(((space any_u64 *)area)[2] ^ ((space any_u64 *)area)[6]); \
		MIX((u32)((u16x2){ half[3], half[9] })); \
		MIX(((space unaligned *)(area + b % 50))->value); \
		half[b % 32] = (u16)((u32)a >> 16), area[a % 61] = (u8)((u32)b >> 16); \
		((space unaligned *)(area + a % 50))->value = h; \
		*(space block *)(word + 8) = *(space block *)word; \
		word[2] = (u32)a, word[7] = (u32)b; \
		return h; \
	} \
	FUNCTION name##_atomics(u64 a, u64 b, u64 address) \
	{ \
		u64 h = 0; \
		ATOMICS(u32, (space any_u32 *)(uintptr_t)address + 3); \
		ATOMICS(u64, (space any_u64 *)(uintptr_t)address + 4); \
		return h; \
	}

ACCESSES(flat, )
ACCESSES(global, IN_SPACE(1))
ACCESSES(lds, IN_SPACE(3))

#define PURE_FUNCTIONS(X) \
	X(bytes) X(halves) X(words) X(longs) X(products) X(quotients) X(bits) X(packed) \
	X(float_order) X(singles) X(doubles) X(half_order) \
	X(branches) X(arrays) X(calls) X(tables)
#define MEMORY_FUNCTIONS(X) \
	X(flat) X(flat_atomics) X(global) X(global_atomics) X(lds) X(lds_atomics) \
	X(global_indexed)
/* clang-format on */

#ifdef __AMDGPU__
#define ENTRY __attribute__((visibility("protected"))) u64

/* With the same arguments in every lane, the compiler chooses scalar instructions. */
/* clang-format off */
#define PURE_ENTRIES(name) \
	ENTRY vector_##name(u64 a, u64 b) { return name(a, b); } \
	ENTRY scalar_##name(u64 a, u64 b) { return name(first_lane(a), first_lane(b)); }
#define MEMORY_ENTRY(name) \
	ENTRY vector_##name(u64 a, u64 b, u64 address) { return name(a, b, address); }
/* clang-format on */

PURE_FUNCTIONS(PURE_ENTRIES)
MEMORY_FUNCTIONS(MEMORY_ENTRY)
#if defined(__gfx1250__) && defined(__OPTIMIZE__)
MEMORY_ENTRY(banks)
#endif

/* The optimiser makes this one atomic, and a prefix sum across the lanes with DPP and permutes. */
ENTRY wave_prefix_sum(u64 a, u64 b, u64 address)
{
	return __atomic_fetch_add((IN_SPACE(1) u32 *)first_lane(address), (u32)a, __ATOMIC_RELAXED);
}
#endif
