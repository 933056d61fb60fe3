#include "schema/dump/segments.h"

#include <stdbool.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"

static uint64_t end_of(const struct dump_segment *segment)
{
	return segment->start + segment->size;
}

void segments_add_part(struct dump_segments *segments, const struct dump_segment *segment,
		       uint64_t start, uint64_t end)
{
	if (start < end)
		vec_push(segments, { start, end - start, segment->offset + (start - segment->start),
				     segment->flags, segment->layer });
}

static int compare_layer_then_start(const void *left, const void *right)
{
	const struct dump_segment *a = left, *b = right;

	return COMPARE(b->layer, a->layer)	   ?:
		       COMPARE(a->start, b->start) ?:
		       COMPARE(b->size, a->size)   ?:
						     COMPARE(a->offset, b->offset);
}

/* Merges BELOW, sorted by start, into the gaps of the flat list ABOVE. */
static void fill_gaps(struct dump_segments *above, const struct dump_segment *below, size_t count)
{
	struct dump_segments merged = { 0 };
	uint64_t done = 0;
	size_t next = 0;

	for (const struct dump_segment *segment = below; segment < below + count; segment++) {
		done = MAX(done, segment->start);
		for (; next < above->count && above->items[next].start < end_of(segment); next++) {
			segments_add_part(&merged, segment, done, above->items[next].start);
			vec_push(&merged, above->items[next]);
			done = MAX(done, end_of(&above->items[next]));
		}
		segments_add_part(&merged, segment, done, end_of(segment));
		done = MAX(done, end_of(segment));
	}
	for (; next < above->count; next++)
		vec_push(&merged, above->items[next]);
	free(above->items);
	*above = merged;
}

void segments_flatten(struct dump_segments *segments)
{
	struct dump_segments flat = { 0 };

	vec_each(segment, segments)
		segment->size = MIN(segment->size, UINT64_MAX - segment->start);
	vec_sort(segments, compare_layer_then_start);
	for (size_t first = 0, end = 0; first < segments->count; first = end) {
		while (end < segments->count &&
		       segments->items[end].layer == segments->items[first].layer)
			end++;
		fill_gaps(&flat, &segments->items[first], end - first);
	}
	free(segments->items);
	*segments = flat;
}

const struct dump_segment *segments_find(const struct dump_segments *segments, uint64_t address)
{
	const struct dump_segment *segment = vec_floor(segments, start, address);

	return segment && address < end_of(segment) ? segment : NULL;
}
