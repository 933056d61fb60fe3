#include "analyze/commands/inspect/buffer.h"

#include <inttypes.h>

#include "analyze/input/snapshot.h"
#include "schema/base/bits.h"
#include "schema/base/search.h"

/* The widest integer whose size divides the address, the length and any slot size. */
static const struct element_type *default_type(const struct memory_place *place)
{
	uint64_t all = place->address | place->size | place->slot_size | sizeof(uint64_t);

	return element_type_of_signed(1U << __builtin_ctzll(all));
}

struct error *buffer_at(const struct snapshot *snapshot, struct memory_place place,
			const struct buffer_request *request, uint64_t default_limit,
			struct buffer *buffer)
{
	const struct element_type *type = request->type ? request->type : default_type(&place);
	uint64_t whole = place.size / type->size, count = request->count;

	if (!count && default_limit)
		count = place.size ? MIN(whole, default_limit) : default_limit;
	else if (!count)
		count = whole;
	if (!count && place.size)
		return error_new("its %" PRIu64 " bytes hold no whole %s", place.size, type->name);
	if (!count)
		return error_new("its size is not known; give --count or --shape");
	if (count > BUFFER_SIZE_LIMIT / type->size)
		return error_new("it is larger than the limit of 1 TiB");
	if (count * type->size > UINT64_MAX - place.address)
		return error_new("it runs past the end of the address space");
	if (place.lds_wave && count > whole)
		return error_new("LDS ends after %" PRIu64 " more bytes", place.size);
	*buffer = (struct buffer){ snapshot, place, type, count };
	return NULL;
}

void buffer_reader_deinit(struct buffer_reader *reader)
{
	dump_memory_destroy(reader->memory);
	free(reader->chunk);
}

/* Starting at a byte that the dump lacks, how far it is to the next one that it may hold. */
static uint64_t measure_gap(const struct snapshot *snapshot, uint64_t address)
{
	/* For damage inside a segment, and for the gaps in a code object. */
	enum { PROBE_STEP = 256 };
	const struct dump_segments *segments = &snapshot->dump->segments;
	const struct dump_segment *segment = vec_floor(segments, start, address);
	const struct loaded_code *code = vec_floor(&snapshot->code.objects, range.start, address);
	size_t next_segment = segment ? (size_t)(segment - segments->items) + 1 : 0;
	size_t next_code = code ? (size_t)(code - snapshot->code.objects.items) + 1 : 0;
	uint64_t gap = BUFFER_SIZE_LIMIT;

	if (next_segment < segments->count)
		gap = MIN(gap, segments->items[next_segment].start - address);
	if (next_code < snapshot->code.objects.count)
		gap = MIN(gap, snapshot->code.objects.items[next_code].range.start - address);
	if ((segment && address - segment->start < segment->size) ||
	    (code && range_holds(code->range, address)))
		gap = MIN(gap, PROBE_STEP - address % PROBE_STEP);
	return gap;
}

struct run buffer_read(struct buffer_reader *reader, const struct buffer *buffer, uint64_t first,
		       uint64_t end)
{
	if (!reader->memory)
		*reader =
			(struct buffer_reader){ dump_memory_create(), xmalloc(BUFFER_CHUNK_SIZE) };

	struct code_memory code = snapshot_memory(buffer->snapshot, reader->memory);
	uint64_t address = buffer_address(buffer, first), size = buffer->type->size;
	size_t known = code.memory.read(&code.memory, address, reader->chunk,
					MIN((end - first) * size, BUFFER_CHUNK_SIZE));

	if (known >= size)
		return (struct run){ known / size, reader->chunk };

	uint64_t unknown = known + measure_gap(buffer->snapshot, address + known);

	return (struct run){ MIN(end - first, (unknown + size - 1) / size), NULL };
}
