/* Loops over some of a wave's lanes. */
#pragma once

#include "schema/base/bits.h"
#include "schema/stepper/machine.h"

/* A lane mask, and the range from its first lane to its last. Loops compute every lane in the
 * range, so that they vectorise. The mask applies only when results are written. */
struct lanes {
	uint64_t mask;
	unsigned begin, end;
};

static inline struct lanes lanes_of(uint64_t mask)
{
	if (!mask)
		return (struct lanes){ 0 };
	return (struct lanes){ mask, (unsigned)__builtin_ctzll(mask),
			       MAX_LANES - (unsigned)__builtin_clzll(mask) };
}

#define each_in_run(lane, lanes) for (size_t lane = (lanes).begin; lane < (lanes).end; lane++)

/* Compiles a function of lane loops for wider vectors too; the loader picks what the CPU has.
 * GCC 8 crashes on it, and clang calls itself GCC 4. */
#if defined(__x86_64__) && defined(__OPTIMIZE__) && __GNUC__ >= 11 && !defined(__SANITIZE_ADDRESS__)
#define LANE_LOOPS __attribute__((target_clones("avx2", "default"), flatten))
#else
#define LANE_LOOPS
#endif

/* These write only the lanes in the mask. */
void copy_lanes(struct vector *restrict to, const struct vector *restrict from, uint64_t mask);
void fill_lanes(struct vector *to, uint32_t value, taint_t taint, uint64_t mask);
void add_lanes_taint(struct vector *to, taint_t taint, uint64_t mask);

/* The union over the lanes in the mask. */
taint_t lanes_taint(const struct vector *vector, uint64_t mask);
/* The bits in which the lanes differ from one another. MASK is not 0. */
uint32_t varying_bits(const struct vector *vector, uint64_t mask);
uint64_t varying_address_bits(const uint64_t addresses[MAX_LANES], uint64_t mask);

/* These convert between a lane mask and a vector of ones and zeros. Lanes outside LANES pack as
 * zero bits with no taint. */
struct scalar pack_mask(const struct vector *flags, struct lanes lanes);
void unpack_mask(struct scalar mask, struct lanes lanes, struct vector *flags);
