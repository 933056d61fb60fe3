#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

/* COUNT is 0 to 64. */
static inline uint64_t low_bits(unsigned count)
{
	return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Bits HIGH down to LOW inclusive, as hardware manuals write them. */
static inline uint32_t bit_field(uint64_t word, unsigned high, unsigned low)
{
	return (uint32_t)((word >> low) & low_bits(high - low + 1));
}

/* BITS is 1 to 64. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* ALIGNMENT is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

/* For sorting: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
/* Defines NAME, a qsort() comparison that orders items of TYPE by FIELD. */
#define DEFINE_ORDER(name, type, field)                                             \
	static int name(const void *a, const void *b)                               \
	{                                                                           \
		return COMPARE(((const type *)a)->field, ((const type *)b)->field); \
	}

#define each_lane(lane, mask)                                                   \
	for (uint64_t left_##lane = (mask), lane;                               \
	     left_##lane && (lane = (uint64_t)__builtin_ctzll(left_##lane), 1); \
	     left_##lane &= left_##lane - 1)
