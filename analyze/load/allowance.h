/* How much work one dump's waves and packets may cause. Each one's work is bounded, but a small
 * file can list a million waves that all reach that bound. The allowance grows with the file. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Shared by the threads that examine the dump. */
struct allowance {
	atomic_int_fast64_t cpu_ns, row_bytes;
	atomic_size_t left_out; /* waves and packets */
};

/* One thread's use of it. */
struct spender {
	struct allowance *allowance;
	uint64_t tick_ns, cpu_ns;
};

void allowance_init(struct allowance *allowance, uint64_t file_size);
struct spender spender_begin(struct allowance *allowance);

/* Charges the thread's processor time since the last call. Once anything has run out, it
 * counts one more thing as left out, and returns false. */
bool spender_may_go_on(struct spender *spender);
void spender_add_rows(struct spender *spender, uint64_t bytes);

static inline uint64_t row_text_bytes(const char *text)
{
	return text ? strlen(text) : 0;
}
