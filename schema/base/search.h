/* Binary search. */
#pragma once

#include <stddef.h>

/* The first INDEX below COUNT for which IS_BEFORE is false, or else COUNT. It must be false for
 * every later one too. */
#define partition_point(index, count, is_before)                  \
	({                                                        \
		size_t low_ = 0, high_ = (count);                 \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                            \
				low_ = (index) + 1;               \
			else                                      \
				high_ = (index);                  \
		}                                                 \
		low_;                                             \
	})

/* The last item of a sorted VEC whose FIELD is at most KEY, or NULL. */
#define vec_floor(vec, field, key)                                                              \
	({                                                                                      \
		__typeof__(&*(vec)->items) items_ = (vec)->items;                               \
		size_t after_ = partition_point(at_, (vec)->count, items_[at_].field <= (key)); \
		after_ ? &items_[after_ - 1] : NULL;                                            \
	})
