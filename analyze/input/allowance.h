/* How much one dump may cost. Each wave's work is bounded, but a small file can list a million
 * waves that all reach that bound, and a folder can hold a million such files. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum resource {
	RESOURCE_TIME,	 /* processor time for waves and packets, in nanoseconds */
	RESOURCE_ROWS,	 /* bytes of their stacks, waits and arguments */
	RESOURCE_TABLES, /* bytes of the rows that the dump lists itself */
	RESOURCE_CODE,	 /* bytes of code objects, and of what is made from them */
	RESOURCE_COUNT,
};

/* What all inputs together have spent beyond what their sizes pay for. It starts as zeros. */
struct reserve {
	atomic_int_fast64_t spent[RESOURCE_COUNT];
};

/* Shared by the threads that work on the dump. */
struct allowance {
	struct reserve *reserve;
	int64_t file_size;
	atomic_int_fast64_t spent[RESOURCE_COUNT];
	atomic_size_t left_out; /* waves and packets */
};

/* One thread's use of it. */
struct spender {
	struct allowance *allowance;
	uint64_t tick_ns, cpu_ns;
};

/* For another attempt at the tables. Code stays in its store, and so stays paid for. */
void reserve_refill(struct reserve *reserve);

void allowance_init(struct allowance *allowance, struct reserve *reserve, uint64_t file_size);
/* The most that the dump could still spend, whatever the others do. */
uint64_t allowance_left(const struct allowance *allowance, enum resource resource);
/* Spends all of AMOUNT, or else nothing. */
bool allowance_take(struct allowance *allowance, enum resource resource, uint64_t amount);

struct spender spender_begin(struct allowance *allowance);
/* Charges the thread's processor time since the last call. Once time or rows have run out, it
 * counts one more thing as left out, and returns false. */
bool spender_may_go_on(struct spender *spender);
void spender_add_rows(struct spender *spender, uint64_t bytes);

static inline uint64_t row_text_bytes(const char *text)
{
	return text ? strlen(text) : 0;
}
