#include "schema/stepper/lanes.h"

#define BITS_4(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
#define BITS_32 \
	BITS_4(0), BITS_4(4), BITS_4(8), BITS_4(12), BITS_4(16), BITS_4(20), BITS_4(24), BITS_4(28)

/* Each lane's bit in its word of a mask. A table vectorises where a variable shift does not. */
static const uint32_t lane_bits[MAX_LANES] = { BITS_32, BITS_32 };

#define UNROLLED _Pragma("GCC unroll 8")

/* Runs a short statement for each lane in the mask. For all lanes, it becomes a few vector
 * instructions in a row. */
#define for_lanes(lane, mask, ...)                                      \
	do {                                                            \
		if ((mask) == UINT64_MAX) {                             \
			UNROLLED                                        \
			for (size_t lane = 0; lane < MAX_LANES; lane++) \
				__VA_ARGS__;                            \
		} else if ((mask) == UINT32_MAX) {                      \
			UNROLLED                                        \
			for (size_t lane = 0; lane < 32; lane++)        \
				__VA_ARGS__;                            \
		} else {                                                \
			each_lane(lane, mask)                           \
				__VA_ARGS__;                            \
		}                                                       \
	} while (0)

LANE_LOOPS
void copy_lanes(struct vector *restrict to, const struct vector *restrict from, uint64_t mask)
{
	for_lanes(lane, mask, to->values[lane] = from->values[lane],
		  to->taints[lane] = from->taints[lane]);
}

LANE_LOOPS
void fill_lanes(struct vector *to, uint32_t value, taint_t taint, uint64_t mask)
{
	for_lanes(lane, mask, to->values[lane] = value, to->taints[lane] = taint);
}

LANE_LOOPS
void add_lanes_taint(struct vector *to, taint_t taint, uint64_t mask)
{
	for_lanes(lane, mask, to->taints[lane] |= taint);
}

LANE_LOOPS
taint_t lanes_taint(const struct vector *vector, uint64_t mask)
{
	taint_t all = 0;

	for_lanes(lane, mask, all |= vector->taints[lane]);
	return all;
}

LANE_LOOPS
uint32_t varying_bits(const struct vector *vector, uint64_t mask)
{
	uint32_t first = vector->values[__builtin_ctzll(mask)], bits = 0;

	for_lanes(lane, mask, bits |= vector->values[lane] ^ first);
	return bits;
}

LANE_LOOPS
uint64_t varying_address_bits(const uint64_t addresses[MAX_LANES], uint64_t mask)
{
	uint64_t first = addresses[__builtin_ctzll(mask)], bits = 0;

	for_lanes(lane, mask, bits |= addresses[lane] ^ first);
	return bits;
}

/* The part of the run that one word of a mask covers. */
static struct lanes half_of(struct lanes lanes, unsigned half)
{
	return (struct lanes){ (uint32_t)(lanes.mask >> 32 * half), MAX(lanes.begin, 32 * half),
			       MIN(lanes.end, 32 * half + 32) };
}

LANE_LOOPS
struct scalar pack_mask(const struct vector *flags, struct lanes lanes)
{
	struct scalar mask = { 0 };

	for (unsigned half = 0; half < 2; half++) {
		struct lanes run = half_of(lanes, half);
		uint32_t bits = 0;
		taint_t taint = 0;

		each_in_run(lane, run) {
			uint32_t bit = (uint32_t)run.mask & lane_bits[lane];

			bits |= -flags->values[lane] & bit;
			taint |= flags->taints[lane] & (bit ? UINT32_MAX : 0);
		}
		mask.value |= (uint64_t)bits << 32 * half;
		mask.taints[half] = computed(taint);
	}
	return mask;
}

LANE_LOOPS
void unpack_mask(struct scalar mask, struct lanes lanes, struct vector *flags)
{
	for (unsigned half = 0; half < 2; half++) {
		struct lanes run = half_of(lanes, half);
		uint32_t bits = (uint32_t)(mask.value >> 32 * half);
		taint_t taint = mask.taints[half];

		each_in_run(lane, run) {
			flags->values[lane] = (bits & lane_bits[lane]) != 0;
			flags->taints[lane] = taint;
		}
	}
}
