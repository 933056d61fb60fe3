#include "capture/snapshot/levels.h"

#include <inttypes.h>
#include <sys/sysinfo.h>

#include "capture/memory/globals.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/text.h"

static uint64_t total_size(const struct ranges *ranges)
{
	uint64_t total = 0;

	vec_each(range, &ranges->list)
		total += range->size;
	return total;
}

/* False if part of RANGE cannot be read. */
static bool add_readable(const struct live_memory *live, struct address_range range,
			 struct ranges *readable)
{
	CLEANUP(ranges_deinit) struct ranges parts = { 0 };

	live_clip(live, range, OWNER_HOST, &parts);
	vec_each(part, &parts.list)
		ranges_add(readable, *part);
	return total_size(&parts) == range.size;
}

static void list_inclusions(const struct symbols *symbols, const struct live_memory *live,
			    const struct problems *problems, struct ranges *readable)
{
	for (size_t i = 0; i < symbols->settings->inclusions.count; i++) {
		const char *symbol = symbols->settings->inclusions.items[i].symbol;

		if (!symbols->included[i].list.count)
			problem_fail(
				problems, "memory",
				error_new("--include: no symbol %s with a size is in the program, "
					  "its libraries or its GPU code; give a C++ name "
					  "mangled, or add +SIZE",
					  symbol));
		vec_each(range, &symbols->included[i].list)
			if (!add_readable(live, *range, readable))
				problem_fail(problems, "memory",
					     error_new("--include: not all of %#" PRIx64
						       "-%#" PRIx64 " is mapped and readable",
						       range->start, range_end(*range)));
	}
}

static void list_heap(const struct live_memory *live, struct address_range heap,
		      const struct problems *problems, struct ranges *readable)
{
	if (!heap.size)
		problem_advise(
			problems, "memory",
			error_new("no symmetric heap was found; --include keeps a range by its "
				  "address"));
	else if (!add_readable(live, heap, readable))
		problem_fail(
			problems, "memory",
			error_new(
				"this runtime has not mapped the symmetric heap for the host, so it cannot "
				"be read; use a heap allocator other than the VMM ones"));
}

/* Anonymous memory larger than the machine's is a sparse reservation, such as a sanitizer's. To
 * read it would take hours, and fill the process's page tables. */
static void stream_everything(const struct live_memory *live, const struct problems *problems,
			      struct dump_contents *contents)
{
	struct sysinfo machine;

	sysinfo(&machine);
	vec_each(mapping, &live->maps.list) {
		uint64_t size = mapping->end - mapping->start;

		if (live_mapping_owner(live, mapping) == OWNER_NONE)
			continue;
		if (mapping->kind == MAPPING_ANONYMOUS &&
		    size / machine.mem_unit > machine.totalram + machine.totalswap)
			problem_advise(problems, "memory",
				       error_new("the %s at %#" PRIx64
						 " is more than the machine has, "
						 "and was left out; --include keeps parts of it",
						 text_of_size(size).text, mapping->start));
		else
			vec_push(&contents->ranges,
				 { mapping->start, size, .flags = mapping->flags | PF_R });
	}
}

static bool is_gpu_buffer(const struct live_memory *live, const struct dump_range *range)
{
	const struct mapping *mapping = host_maps_find(&live->maps, range->start);

	return mapping && mapping->kind == MAPPING_GPU;
}

/* Bytes a second. It takes the best of a few reads, since any one may be held up. */
static double read_rate(struct live_memory *live, const struct dump_range *range)
{
	enum { TRIES = 4, SAMPLE_BYTES = 256 << 10 };
	AUTO_FREE void *sample = xmalloc(SAMPLE_BYTES);
	double best = 0;

	for (unsigned i = 0; i < TRIES; i++) {
		uint64_t start_ns = monotonic_ns();
		size_t size = live->memory.read(&live->memory, range->start, sample,
						MIN(range->size, SAMPLE_BYTES));

		best = MAX(best,
			   (double)size * NS_PER_SECOND / (double)(monotonic_ns() - start_ns));
	}
	return best;
}

/* VRAM is read slowly. A capture that ran into its time limit would hold the job for all that time,
 * and then leave no dump. */
static void leave_out_slow_buffers(struct live_memory *live, uint64_t timeout_ns,
				   const struct problems *problems, struct dump_contents *contents)
{
	const struct dump_range *largest = NULL;
	uint64_t total = 0;
	size_t kept = 0;

	vec_each(range, &contents->ranges) {
		if (is_gpu_buffer(live, range)) {
			total += range->size;
			largest = largest && largest->size > range->size ? largest : range;
		}
	}

	double rate = largest && timeout_ns ? read_rate(live, largest) : 0;
	double seconds = rate > 0 ? (double)total / rate : 0;

	if (seconds * NS_PER_SECOND <= (double)timeout_ns)
		return;
	problem_fail(
		problems, "memory",
		error_new("%s of GPU buffers were left out, since reading them would take about "
			  "%.0f s; allow that with --timeout=%.0f, or choose with --include",
			  text_of_size(total).text, seconds, 2 * seconds + 1));
	vec_each(range, &contents->ranges)
		if (!is_gpu_buffer(live, range))
			contents->ranges.items[kept++] = *range;
	contents->ranges.count = kept;
}

void keep_asked_memory(const struct symbols *symbols, struct address_range heap,
		       struct copies *copies, const struct problems *problems,
		       struct dump_contents *contents)
{
	CLEANUP(ranges_deinit) struct ranges streamed = { 0 };
	enum memory_level level = symbols->settings->memory;

	list_inclusions(symbols, copies->live, problems, &streamed);
	if (level == MEMORY_STACKS || level == MEMORY_HEAP)
		list_changed_globals(copies->live, symbols->modules, &streamed);
	if (total_size(&streamed) <= COPIED_INCLUSION_LIMIT) {
		copies_keep_ranges(copies, &streamed);
		streamed.list.count = 0;
	}
	if (level == MEMORY_HEAP)
		list_heap(copies->live, heap, problems, &streamed);
	if (level == MEMORY_ALL)
		stream_everything(copies->live, problems, contents);
	vec_each(range, &streamed.list)
		vec_push(&contents->ranges, { .start = range->start, .size = range->size });
	leave_out_slow_buffers(copies->live, symbols->settings->timeout_ns, problems, contents);
}
