#include "capture/memory/scratch.h"

#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/text.h"

/* Batches start small, in case reading is slow, and double. */
enum { FIRST_BATCH_BYTES = 4 << 20 };

/* How many more bytes the time allows, at the rate so far. The first second tells no rate. */
static uint64_t bytes_in_time(uint64_t copied, uint64_t elapsed_ns)
{
	uint64_t limit_ms = SCRATCH_SECONDS * 1000, elapsed_ms = elapsed_ns / 1000000;

	return elapsed_ms < 1000 ? UINT64_MAX :
				   copied * (limit_ms - MIN(elapsed_ms, limit_ms)) / elapsed_ms;
}

struct error *keep_scratch(struct copies *copies, const struct gpu_state *state)
{
	CLEANUP(ranges_deinit) struct ranges all = { 0 };
	uint64_t total = 0, passed = 0, copied = 0, start_ns = monotonic_ns();

	vec_each(each, &state->ranges) {
		if (each->kind == GPU_RANGE_SCRATCH) {
			vec_push(&all.list, each->range);
			total += each->range.size;
		}
	}
	for (size_t next = 0; next < all.list.count;) {
		CLEANUP(ranges_deinit) struct ranges batch = { 0 };
		uint64_t room = MIN(SCRATCH_LIMIT - copied,
				    bytes_in_time(copied, monotonic_ns() - start_ns));
		uint64_t share =
			total - passed <= room ? UINT64_MAX : room / (all.list.count - next);
		uint64_t batch_end = 2 * copied + FIRST_BATCH_BYTES;

		for (; next < all.list.count && copied < batch_end; next++) {
			struct address_range range = all.list.items[next];

			passed += range.size;
			range.size = MIN(range.size, share);
			copied += range.size;
			ranges_add(&batch, range);
		}
		copies_keep_gpu_state(copies, &batch);
	}
	if (copied == total)
		return NULL;
	return error_new("the waves have %s of scratch, and only %s fit in %s and %d s, so some "
			 "stacks are cut short; --memory=all keeps all of it",
			 text_of_size(total).text, text_of_size(copied).text,
			 text_of_size(SCRATCH_LIMIT).text, SCRATCH_SECONDS);
}
