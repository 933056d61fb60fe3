#include "analyze/load/allowance.h"

#include "schema/base/bits.h"
#include "schema/base/clock.h"

#define COUNTED_FILE_LIMIT (UINT64_C(1) << 40)

enum {
	FREE_SECONDS = 5,
	NS_PER_FILE_BYTE = 2000,
	FREE_ROW_BYTES = 128 << 20,
	ROW_BYTES_PER_FILE_BYTE = 64,
};

void allowance_init(struct allowance *allowance, uint64_t file_size)
{
	int64_t size = (int64_t)MIN(file_size, COUNTED_FILE_LIMIT);

	atomic_init(&allowance->cpu_ns,
		    FREE_SECONDS * (int64_t)NS_PER_SECOND + size * NS_PER_FILE_BYTE);
	atomic_init(&allowance->row_bytes, FREE_ROW_BYTES + size * ROW_BYTES_PER_FILE_BYTE);
	atomic_init(&allowance->left_out, 0);
}

struct spender spender_begin(struct allowance *allowance)
{
	return (struct spender){ allowance, clock_ns(CLOCK_MONOTONIC_COARSE),
				 clock_ns(CLOCK_THREAD_CPUTIME_ID) };
}

/* Processor time takes a system call to read, so it is read once for each tick of a cheap clock. */
bool spender_may_go_on(struct spender *spender)
{
	struct allowance *allowance = spender->allowance;

	if (clock_ns(CLOCK_MONOTONIC_COARSE) != spender->tick_ns) {
		uint64_t before = spender->cpu_ns;

		*spender = spender_begin(allowance);
		atomic_fetch_sub(&allowance->cpu_ns, (int64_t)(spender->cpu_ns - before));
	}
	if (atomic_load(&allowance->cpu_ns) > 0 && atomic_load(&allowance->row_bytes) > 0)
		return true;
	atomic_fetch_add(&allowance->left_out, 1);
	return false;
}

void spender_add_rows(struct spender *spender, uint64_t bytes)
{
	atomic_fetch_sub(&spender->allowance->row_bytes, (int64_t)bytes);
}
