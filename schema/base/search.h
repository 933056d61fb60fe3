/* Binary search in a sorted VEC. */
#pragma once

#include <stddef.h>

/* The last item whose FIELD is at most KEY, or NULL. */
#define vec_floor(vec, field, key)                                  \
	({                                                          \
		__typeof__(&*(vec)->items) items_ = (vec)->items;   \
		size_t low_ = 0, high_ = (vec)->count;              \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if (items_[middle_].field <= (key))         \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_ ? &items_[low_ - 1] : NULL;                    \
	})
