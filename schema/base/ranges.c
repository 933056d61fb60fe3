#include "schema/base/ranges.h"

#include "schema/base/bits.h"

static uint64_t add_or_saturate(uint64_t a, uint64_t b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static struct address_range between(uint64_t start, uint64_t end)
{
	return (struct address_range){ start, end > start ? end - start : 0 };
}

uint64_t range_end(struct address_range range)
{
	return add_or_saturate(range.start, range.size);
}

struct address_range range_around(struct address_range range, uint64_t before, uint64_t after)
{
	return between(range.start - MIN(before, range.start),
		       add_or_saturate(range_end(range), after));
}

struct address_range range_pages(struct address_range range)
{
	uint64_t end = add_or_saturate(range_end(range), PAGE_BYTES - 1);

	return between(align_down(range.start, PAGE_BYTES),
		       range.size ? align_down(end, PAGE_BYTES) : 0);
}

struct address_range range_overlap(struct address_range a, struct address_range b)
{
	return between(MAX(a.start, b.start), MIN(range_end(a), range_end(b)));
}

static bool absorb(struct address_range *range, struct address_range next)
{
	if (next.start < range->start || next.start > range_end(*range))
		return false;
	*range = between(range->start, MAX(range_end(*range), range_end(next)));
	return true;
}

void ranges_add(struct ranges *ranges, struct address_range range)
{
	size_t count = ranges->list.count;

	if (range.size && !(count && absorb(&ranges->list.items[count - 1], range)))
		vec_push(&ranges->list, range);
}

DEFINE_ORDER(compare_starts, struct address_range, start)

void ranges_merge(struct ranges *ranges)
{
	size_t count = 0;

	vec_sort(&ranges->list, compare_starts);
	vec_each(range, &ranges->list)
		if (!count || !absorb(&ranges->list.items[count - 1], *range))
			ranges->list.items[count++] = *range;
	ranges->list.count = count;
}

void ranges_deinit(struct ranges *ranges)
{
	free(ranges->list.items);
	*ranges = (struct ranges){ 0 };
}
