#include "analyze/inspect/buffer.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/load/snapshot.h"
#include "schema/base/bits.h"
#include "schema/base/search.h"
#include "schema/base/text.h"

bool shape_parse(const char *text, struct shape *shape, uint64_t *count)
{
	AUTO_FREE char *copy = xstrdup(text);
	struct shape parsed = { 0 };
	uint64_t product = 1;

	for (char *rest = copy, *item; (item = strsep(&rest, ",xX"));) {
		uint64_t size;

		if (parsed.rank == SHAPE_RANK_LIMIT ||
		    !text_to_u64(item + strspn(item, " "), &size) || !size ||
		    size > BUFFER_SIZE_LIMIT / product)
			return false;
		parsed.sizes[parsed.rank++] = size;
		product *= size;
	}
	*shape = parsed;
	*count = product;
	return true;
}

char *shape_index_text(const struct shape *shape, uint64_t index)
{
	AUTO_FREE char *inner = xstrdup("");

	for (size_t axis = shape->rank; axis-- > 1; index /= shape->sizes[axis]) {
		AUTO_FREE char *before = inner;

		inner = xasprintf(",%" PRIu64 "%s", index % shape->sizes[axis], before);
	}
	return xasprintf("[%" PRIu64 "%s]", index, inner);
}

bool buffer_take_option(struct buffer_request *request, const struct command *command, int option)
{
	uint64_t number;

	if ((option == 'n' || option == OPTION_SHAPE) && request->count)
		command_bad_usage(command, "give only one --count or --shape");
	switch (option) {
	case 't':
		request->type = element_type_named(optarg);
		if (!request->type)
			command_bad_usage(command, "'%s' is not " ELEMENT_TYPE_NAMES, optarg);
		return true;
	case OPTION_SHAPE:
		if (!shape_parse(optarg, &request->shape, &request->count))
			command_bad_usage(command,
					  "'%s' is not a shape such as 4,8, with at most %d axes "
					  "and 2^40 elements",
					  optarg, SHAPE_RANK_LIMIT);
		return true;
	case 'n':
	case 'w':
		if (!text_to_u64(optarg, &number) || !number || number > INT64_MAX)
			command_bad_usage(command, "'%s' is not a number above 0", optarg);
		if (option == 'n')
			request->count = number;
		else
			request->wave_id = (int64_t)number;
		return true;
	default:
		return false;
	}
}

const char *take_place_argument(const struct command *command, int argc, char **argv)
{
	if (argc - optind < 2)
		command_bad_usage(command, "give a PLACE, and then at least one INPUT");
	return argv[optind++];
}

/* The widest that fits the address, the size and any slots evenly. */
static const struct element_type *default_type(const struct place *place)
{
	uint64_t all = place->address | place->size | place->slot_size | sizeof(uint64_t);

	return element_type_of_signed(1U << __builtin_ctzll(all));
}

struct error *buffer_at(const struct snapshot *snapshot, struct place place,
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

/* The distance from an unknown byte to the next that may be known. */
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
