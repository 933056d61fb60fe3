/* Allocation that cannot fail, growable arrays, and scope guards. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)
#define AUTO_FCLOSE CLEANUP(fclose_at)

/* Defines FUNCTION_at, so that CLEANUP(FUNCTION_at) can guard a TYPE pointer. */
#define DEFINE_CLEANUP(type, function)                   \
	static inline void function##_at(type **pointer) \
	{                                                \
		if (*pointer)                            \
			function(*pointer);              \
	}

/* Hands a guarded pointer over to a new owner. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

DEFINE_CLEANUP(FILE, fclose)
void free_at(void *pointer_to_pointer);
void close_at(const int *fd);

/* These exit when memory runs out, so bound any size that comes from a file first. */
void *must_exist(void *allocation) __attribute__((returns_nonnull));
void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
/* Uses huge pages, for a large buffer that is filled at once: its page faults would cost more than
 * the filling. */
enum { HUGE_PAGE_SIZE = 2 << 20 };
void *xmalloc_huge(size_t size) __attribute__((malloc, returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((malloc, returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...)
	__attribute__((malloc, returns_nonnull, format(printf, 1, 2)));
char *xvasprintf(const char *format, va_list arguments)
	__attribute__((malloc, returns_nonnull, format(printf, 1, 0)));

/* A growable array. All zeros is an empty one; free(items) releases it. */
#define VEC(type)                       \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* Appends N items that are not initialised, and points at the first. */
#define vec_extend(vec, n)                                                                        \
	((__typeof__((vec)->items))vec_extend_raw(&(vec)->items, &(vec)->count, &(vec)->capacity, \
						  (n), sizeof(*(vec)->items)))
#define vec_push(vec, ...)                                       \
	({                                                       \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__; \
		*vec_extend(vec, 1) = pushed_;                   \
		&(vec)->items[(vec)->count - 1];                 \
	})
#define vec_each(item, vec)                                  \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->count; item++)
/* The first ITEM, a pointer, that meets CONDITION; or NULL. */
#define vec_find(item, vec, condition) find_first(item, (vec)->items, (vec)->count, condition)
#define array_find(item, array, condition) find_first(item, array, COUNT_OF(array), condition)
#define find_first(item, items, count, condition)      \
	({                                             \
		__typeof__(&*(items)) item = (items);  \
		size_t left_ = (count);                \
		for (; left_ && !(condition); left_--) \
			item++;                        \
		left_ ? item : NULL;                   \
	})

#define vec_sort(vec, compare)                                                                  \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare) : \
			    (void)0)

/* Sorts a VEC, and keeps one of each run of equal items. */
#define vec_sort_distinct(vec, compare)                                         \
	({                                                                      \
		size_t kept_ = 0;                                               \
		vec_sort(vec, compare);                                         \
		vec_each(item_, vec)                                            \
			if (!kept_ || compare(&(vec)->items[kept_ - 1], item_)) \
				(vec)->items[kept_++] = *item_;                 \
		(vec)->count = kept_;                                           \
	})

/* Frees a VEC and the allocations that it holds. */
#define vec_free_all(vec)              \
	({                             \
		vec_each(owned_, vec)  \
			free(*owned_); \
		free((vec)->items);    \
	})

void *vec_extend_raw(void *items, size_t *count, size_t *capacity, size_t more, size_t item_size)
	__attribute__((returns_nonnull));
