#include "capture/memory/copies.h"

#include <elf.h>

#include "schema/base/bits.h"
#include "schema/base/parallel.h"

enum { LINE_BYTES = 64, GROUP_PAGES = 64, READ_BYTES = 1 << 20 };

struct copied_page {
	uint64_t address;    /* 0 until it has been read */
	const uint8_t *data; /* NULL if it could not be read */
	enum owner owner;
	uint32_t flags;
	atomic_uint_fast64_t kept_lines;
};

void copies_init(struct copies *copies, struct live_memory *live)
{
	*copies = (struct copies){ .live = live, .lock = PTHREAD_MUTEX_INITIALIZER };
}

void copies_deinit(struct copies *copies)
{
	vec_free_all(&copies->allocations);
	map_deinit_freeing(&copies->page_groups, free);
	ranges_deinit(&copies->kept);
	*copies = (struct copies){ 0 };
}

static struct copied_page *find_page(const struct copies *copies, uint64_t address)
{
	uint64_t number = address / PAGE_BYTES;
	struct copied_page *group = map_get_pointer(&copies->page_groups, number / GROUP_PAGES);

	return group && group[number % GROUP_PAGES].address ? &group[number % GROUP_PAGES] : NULL;
}

/* With the lock held. Of two copies of a page, the first counts. */
static struct copied_page *add_page(struct copies *copies, uint64_t address, const uint8_t *data)
{
	const struct mapping *mapping = host_maps_find(&copies->live->maps, address);
	uint64_t number = address / PAGE_BYTES;
	struct copied_page *group = map_get_pointer(&copies->page_groups, number / GROUP_PAGES);

	if (!group) {
		group = xcalloc(GROUP_PAGES, sizeof(*group));
		map_put_pointer(&copies->page_groups, number / GROUP_PAGES, group);
	}

	struct copied_page *page = &group[number % GROUP_PAGES];

	if (!page->address)
		*page = (struct copied_page){ address, data, live_owner_at(copies->live, address),
					      mapping->flags | PF_R, 0 };
	return page;
}

struct large_read {
	struct address_range range;
	size_t offset;
};

struct large_reads {
	struct copies *copies;
	VEC(struct large_read) list;
	uint8_t *data;
	size_t size;
};

static void do_large_read(void *context, size_t index, unsigned worker)
{
	const struct large_reads *reads = context;
	struct copies *copies = reads->copies;
	struct memory *memory = &copies->live->memory;
	struct address_range range = reads->list.items[index].range;
	uint8_t *data = reads->data + reads->list.items[index].offset;

	(void)worker;
	for (size_t at = 0; at < range.size;) {
		size_t known_end =
			at + memory->read(memory, range.start + at, data + at, range.size - at);

		/* The page that ended the read is unreadable, but the next may not be. */
		pthread_mutex_lock(&copies->lock);
		for (; at <= known_end && at < range.size; at += PAGE_BYTES)
			add_page(copies, range.start + at, at < known_end ? data + at : NULL);
		pthread_mutex_unlock(&copies->lock);
	}
}

static void plan_read(struct large_reads *reads, uint64_t address)
{
	struct large_read *last =
		reads->list.count ? &reads->list.items[reads->list.count - 1] : NULL;

	/* Reads end with huge pages, so that two threads never wait for the same one. */
	if (last && range_end(last->range) == address && reads->size % HUGE_PAGE_SIZE)
		last->range.size += PAGE_BYTES;
	else
		vec_push(&reads->list, { { address, PAGE_BYTES }, reads->size });
	reads->size += PAGE_BYTES;
}

/* Copies in large reads, on every processor. */
static void copies_fetch(struct copies *copies, const struct ranges *ranges)
{
	CLEANUP(ranges_deinit) struct ranges pages = { 0 };
	struct large_reads reads = { .copies = copies };

	vec_each(range, &ranges->list)
		live_clip(copies->live, range_pages(*range), OWNER_HOST, &pages);
	ranges_merge(&pages);
	vec_each(range, &pages.list)
		each_page(at, *range)
			if (!find_page(copies, at))
				plan_read(&reads, at);
	if (reads.size)
		reads.data = *vec_push(&copies->allocations, xmalloc_huge(reads.size));
	if (reads.size > READ_BYTES)
		parallel_for(reads.list.count, do_large_read, &reads);
	else
		for (size_t i = 0; i < reads.list.count; i++)
			do_large_read(&reads, i, 0);
	free(reads.list.items);
}

void copies_keep_ranges(struct copies *copies, const struct ranges *ranges)
{
	copies_fetch(copies, ranges);
	vec_each(range, &ranges->list)
		live_clip(copies->live, *range, OWNER_HOST, &copies->kept);
}

/* Marks the part of RANGE that lies in PAGE. */
static void mark_lines(struct copied_page *page, struct address_range range)
{
	struct address_range part =
		range_overlap(range, (struct address_range){ page->address, PAGE_BYTES });
	unsigned offset = part.start % PAGE_BYTES;
	uint64_t lines = low_bits((offset + (unsigned)part.size - 1) / LINE_BYTES + 1) &
			 ~low_bits(offset / LINE_BYTES);

	if ((page->kept_lines & lines) != lines)
		page->kept_lines |= lines;
}

void copies_keep_gpu_state(struct copies *copies, const struct ranges *ranges)
{
	copies_fetch(copies, ranges);
	vec_each(range, &ranges->list) {
		each_page(address, *range) {
			struct copied_page *page = find_page(copies, address);

			if (page) {
				page->owner = OWNER_GPU;
				mark_lines(page, *range);
			}
		}
	}
}

#define each_copied_page(page, copies)                                                      \
	for (size_t entry = 0; entry < (copies)->page_groups.capacity; entry++)             \
		for (struct copied_page *group =                                            \
			     (void *)(uintptr_t)(copies)->page_groups.entries[entry].value, \
					*page = group;                                      \
		     group && page < group + GROUP_PAGES; page++)

void copies_set_symmetric_heap(struct copies *copies, struct address_range heap)
{
	uint64_t start = align_up(heap.start, PAGE_BYTES),
		 end = align_down(range_end(heap), PAGE_BYTES);

	if (start >= end)
		return;
	copies->live->symmetric_heap = (struct address_range){ start, end - start };
	each_copied_page(page, copies) {
		if (range_holds(copies->live->symmetric_heap, page->address))
			page->owner = OWNER_GPU;
	}
}

static void keep_marked_lines(const struct copied_page *page, struct ranges *kept)
{
	uint64_t lines = page->kept_lines;

	if (lines == UINT64_MAX)
		ranges_add(kept, (struct address_range){ page->address, PAGE_BYTES });
	else
		each_lane(line, lines)
			ranges_add(kept, (struct address_range){ page->address + line * LINE_BYTES,
								 LINE_BYTES });
}

static bool continues(const struct dump_range *range, const struct dump_range *next)
{
	return range->data && range->start + range->size == next->start &&
	       (const uint8_t *)range->data + range->size == next->data &&
	       range->flags == next->flags;
}

void copies_list_kept(struct copies *copies, struct dump_contents *contents)
{
	struct dump_range *last = NULL;

	each_copied_page(page, copies) {
		keep_marked_lines(page, &copies->kept);
	}
	ranges_merge(&copies->kept);
	vec_each(range, &copies->kept.list) {
		for (uint64_t at = range->start, size; at < range_end(*range); at += size) {
			const struct copied_page *page = find_page(copies, at);

			size = MIN(range_end(*range) - at, PAGE_BYTES - at % PAGE_BYTES);
			if (!page || !page->data)
				continue;

			struct dump_range piece = { at, size, page->data + at % PAGE_BYTES,
						    .flags = page->flags };

			if (last && continues(last, &piece))
				last->size += size;
			else
				last = vec_push(&contents->ranges, piece);
		}
	}
}

static struct copied_page *look_up(struct copies *copies, uint64_t address)
{
	pthread_mutex_lock(&copies->lock);
	struct copied_page *page = find_page(copies, address);
	pthread_mutex_unlock(&copies->lock);
	return page;
}

static struct copied_page *fetch_page(struct view *view, uint64_t address, enum owner least)
{
	struct copies *copies = view->copies;

	if (live_owner_at(copies->live, address) < least)
		return NULL;
	if (view->budget && atomic_fetch_sub(view->budget, 1) <= 0) {
		view->over_budget = true;
		return NULL;
	}

	uint8_t *data = xmalloc(PAGE_BYTES);
	bool is_readable = memory_read(&copies->live->memory, address, data, PAGE_BYTES);

	pthread_mutex_lock(&copies->lock);
	vec_push(&copies->allocations, data);
	struct copied_page *page = add_page(copies, address, is_readable ? data : NULL);
	pthread_mutex_unlock(&copies->lock);
	return page;
}

/* NULL unless the page can be read and its owner is LEAST or above. */
static struct copied_page *page_at(struct view *view, uint64_t address, enum owner least)
{
	struct copied_page **cached = &view->cache[address / PAGE_BYTES % VIEW_CACHE_SIZE];
	struct copied_page *page = *cached;

	address = align_down(address, PAGE_BYTES);
	if (!page || page->address != address) {
		page = look_up(view->copies, address);
		if (!page)
			page = fetch_page(view, address, least);
		if (!page)
			return NULL;
		*cached = page;
	}
	return page->data && page->owner >= least ? page : NULL;
}

static size_t view_read(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct view *view = CONTAINER_OF(memory, struct view, memory);
	size_t done = 0;

	while (done < size) {
		struct copied_page *page = page_at(view, address + done, OWNER_HOST);
		size_t offset = (address + done) % PAGE_BYTES;
		size_t part = MIN(size - done, PAGE_BYTES - offset);

		if (!page)
			break;
		memcpy((uint8_t *)out + done, page->data + offset, part);
		if (view->other_reads && page->owner == OWNER_GPU)
			mark_lines(page, (struct address_range){ address + done, part });
		else if (view->other_reads)
			vec_push(&view->other_reads->list, { address + done, part });
		done += part;
	}
	return done;
}

void view_init(struct view *view, struct copies *copies)
{
	*view = (struct view){ .memory = { view_read }, .copies = copies };
}

void view_keep_lines(struct view *view, struct address_range range, enum owner least)
{
	each_page(address, range) {
		struct copied_page *page = page_at(view, address, least);

		if (page)
			mark_lines(page, range);
	}
}

void view_keep_exactly(struct view *view, struct address_range range)
{
	each_page(address, range)
		page_at(view, address, OWNER_HOST);
	pthread_mutex_lock(&view->copies->lock);
	ranges_add(&view->copies->kept, range);
	pthread_mutex_unlock(&view->copies->lock);
}
