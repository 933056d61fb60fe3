#include "capture/memory/windows.h"

#include "schema/base/bits.h"

enum { SAME_WINDOW_BYTES = 64 };

struct scan {
	struct windows *windows;
	struct view *view;
	uint64_t last;
};

struct address_range gpu_memory_span(const struct live_memory *live)
{
	uint64_t start = live->symmetric_heap.start, end = range_end(live->symmetric_heap);

	vec_each(mapping, &live->maps.list) {
		if (live_mapping_owner(live, mapping) == OWNER_GPU) {
			start = end ? MIN(start, mapping->start) : mapping->start;
			end = MAX(end, mapping->end);
		}
	}
	return (struct address_range){ start, end - start };
}

static uint64_t join(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

static void consider(struct scan *scan, uint64_t pointer)
{
	const struct windows *windows = scan->windows;

	if (!range_holds(windows->span, pointer) || pointer - scan->last < SAME_WINDOW_BYTES)
		return;
	scan->last = pointer;
	if (live_owner_at(scan->view->copies->live, pointer) == OWNER_GPU)
		view_keep_lines(scan->view,
				range_around((struct address_range){ pointer, SAME_WINDOW_BYTES },
					     windows->before, windows->after),
				OWNER_GPU);
}

static void scan_vector_pair(struct scan *scan, const struct wave *wave, unsigned low_register,
			     uint64_t lanes)
{
	struct memory *memory = &scan->view->memory;
	uint32_t low[MAX_LANES], high[MAX_LANES];

	if (wave_read_vgpr(wave, memory, low_register, low) &&
	    wave_read_vgpr(wave, memory, low_register + 1, high))
		each_lane(lane, lanes)
			consider(scan, join(low[lane], high[lane]));
}

/* One lane's high word shows whether a register pair is worth reading whole. */
static void scan_vectors(struct scan *scan, const struct wave *wave)
{
	const struct wave_slot *slot = wave->slot;
	struct address_range span = scan->windows->span;
	uint64_t lanes = low_bits(slot->lane_count) & (wave->exec ? wave->exec : UINT64_MAX);
	uint64_t column =
		slot->vgprs + sizeof(uint32_t) * (uint64_t)__builtin_ctzll(lanes | 1ULL << 63);

	for (unsigned number = 1; number < slot->vgpr_count; number++) {
		uint32_t high;

		if (memory_read(&scan->view->memory,
				column + number * slot->lane_count * sizeof(high), &high,
				sizeof(high)) &&
		    high >= span.start >> 32 && high <= range_end(span) >> 32)
			scan_vector_pair(scan, wave, number - 1, lanes);
	}
}

void keep_windows(struct windows *windows, struct view *view, const struct wave *wave)
{
	struct scan scan = { windows, view, 0 };

	if (windows->pages_left <= 0 || windows->waves_left <= 0 || !windows->span.size)
		return;
	windows->waves_left--;
	view->budget = &windows->pages_left;
	for (unsigned number = 0; number + 1 < wave->slot->sgpr_count; number += 2)
		consider(&scan, join(wave->sgprs[number], wave->sgprs[number + 1]));
	scan_vectors(&scan, wave);
}
