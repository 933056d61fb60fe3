/* Reads global memory, and keeps what was read. */
#include <string.h>

#include "capture/nvidia/reading.h"
#include "schema/base/bits.h"

enum { CHUNK_SIZE = 256, CHUNK_LIMIT = 1 << 14 };

static const uint8_t *chunk_at(struct gpu_reading *reading, uint64_t start)
{
	void *chunk = map_get_pointer(&reading->chunks, start);

	if (!chunk && reading->chunks.count == CHUNK_LIMIT) {
		reading->advice =
			"its warps read more than the 4 MiB of memory that is kept, so the state of some is unknown";
		return NULL;
	}
	if (!chunk) {
		chunk = xmalloc(CHUNK_SIZE);
		if (reading->gpus->api.readGlobalMemory(start, chunk, CHUNK_SIZE)) {
			free(chunk);
			chunk = reading;
		}
		map_put_pointer(&reading->chunks, start, chunk);
	}
	return chunk == reading ? NULL : chunk;
}

/* Device memory has no mapping on the host that can be read. What has one is pinned host memory,
 * which may be the heap's. */
static bool is_hosts(const struct gpu_reading *reading, uint64_t address)
{
	const struct mapping *mapping = host_maps_find(reading->gpus->maps, address);

	return mapping && mapping_is_readable(mapping);
}

/* Replay reads the same few words again and again. */
static void keep(struct gpu_reading *reading, struct address_range range)
{
	if (map_get(&reading->kept_sizes, range.start) >= range.size)
		return;
	map_put(&reading->kept_sizes, range.start, range.size);
	ranges_add(&reading->kept, range);
}

size_t read_global(struct gpu_reading *reading, uint64_t address, void *out, size_t size)
{
	size_t done = 0;

	for (const uint8_t *chunk;
	     done < size && (chunk = chunk_at(reading, align_down(address + done, CHUNK_SIZE)));) {
		uint64_t at = address + done;
		size_t skip = at % CHUNK_SIZE, part = MIN(size - done, CHUNK_SIZE - skip);

		keep(reading, is_hosts(reading, at) ?
				      (struct address_range){ at, part } :
				      (struct address_range){ at - skip, CHUNK_SIZE });
		if (out)
			memcpy((uint8_t *)out + done, chunk + skip, part);
		done += part;
	}
	return done;
}

void keep_window(struct gpu_reading *reading, uint64_t address, size_t size)
{
	if (!is_hosts(reading, address) && !is_hosts(reading, address + size - 1))
		read_global(reading, address, NULL, size);
}

void write_global(struct gpu_reading *reading)
{
	CLEANUP(ranges_deinit) struct ranges kept = reading->kept;

	reading->kept = (struct ranges){ 0 };
	ranges_merge(&kept);
	vec_each(range, &kept.list) {
		AUTO_FREE void *bytes = xmalloc(range->size);

		read_global(reading, range->start, bytes, range->size);

		uint32_t section = core_writer_add(&reading->core, CUDA_GLOBAL_MEMORY,
						   (struct core_owner){ 0 }, bytes, range->size);

		reading->core.sections.items[section].sh_addr = range->start;
	}
}
