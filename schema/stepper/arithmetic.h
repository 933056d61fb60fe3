/* The values and taints that operations give, for one word or for a run of lanes. */
#pragma once

#include "schema/stepper/lanes.h"
#include "schema/stepper/operations.h"

/* The taint of whether SCALAR is zero. */
taint_t zero_test_taint(struct scalar scalar);

/* The value alone, with no taint. */
uint32_t word_result(enum operation operation, uint32_t a, uint32_t b, uint32_t c,
		     uint32_t immediate);
/* With WORDS of 2, a 32-bit operation is applied to the low and high words separately. */
struct scalar compute_scalar(enum operation operation, unsigned words,
			     const struct scalar sources[3]);
void compute_words(enum operation operation, const struct vector *const sources[3],
		   uint32_t immediate, struct lanes lanes, struct vector *restrict result);
void compute_wide(enum operation operation, const struct wide sources[3], struct lanes lanes,
		  struct vector result[restrict 2]);
