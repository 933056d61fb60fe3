/* The values and taints that operations give, for one word or for a run of lanes. */
#pragma once

#include "schema/base/bits.h"
#include "schema/isa/machine.h"

/* Some lanes, and the run that holds them. Lane loops cover the whole run without testing the
 * mask, so that they vectorise; only writes to registers and to masks heed it. */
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

/* One or two words. */
struct scalar {
	uint64_t value;
	taint_t taints[2];
};

/* One or two vectors. An absent word is all zeros, never NULL. */
struct wide {
	const struct vector *words[2];
};

static inline uint64_t wide_value(struct wide wide, size_t lane)
{
	return (uint64_t)wide.words[1]->values[lane] << 32 | wide.words[0]->values[lane];
}

static inline taint_t computed(taint_t taint)
{
	return taint ? taint | TAINT_COMPUTED : 0;
}

/* The taint of whether SCALAR is zero. */
taint_t zero_test_taint(struct scalar scalar);

/* A word operation acts on each of the result's WORDS alone. */
struct scalar compute_scalar(enum operation operation, unsigned words,
			     const struct scalar sources[3]);
void compute_words(enum operation operation, const struct vector *const sources[3],
		   uint32_t immediate, struct lanes lanes, struct vector *restrict result);
void compute_wide(enum operation operation, const struct wide sources[3], struct lanes lanes,
		  struct vector result[restrict 2]);

/* Unknown wherever the wave's MODE or the hardware's handling of odd values could matter. */
void compute_floats(const struct opcode *opcode, const struct vector *const sources[3],
		    uint32_t mode, struct lanes lanes, struct vector *restrict result);
/* An ORDER_ bit. */
unsigned float_order(uint64_t left, uint64_t right, bool is_double, uint32_t mode);
