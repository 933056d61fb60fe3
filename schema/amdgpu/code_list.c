/* The runtime's list of loaded code objects. */
#include <inttypes.h>

#include "schema/amdgpu/decoder.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"

enum { URI_LIMIT = 16384, ALL_URIS_LIMIT = 1 << 24, AMD_READER_LINE = 64 };

struct runtime_debug {
	uint32_t version, padding;
	uint64_t first_node, breakpoint;
	uint32_t is_changing, more_padding;
	uint64_t loader_base;
};

struct list_node {
	uint64_t load_bias, uri, dynamic, next, previous;
};

/* Returns the size with the terminator, or 0. It reads a byte at a time, so that the host's heap
 * data after the string never reaches a dump. */
static size_t read_uri(struct gpu_decoder *decoder, uint64_t address, char uri[URI_LIMIT])
{
	for (size_t size = 0; size < URI_LIMIT; size++)
		if (!memory_read(decoder->memory, address + size, &uri[size], 1))
			break;
		else if (!uri[size])
			return size + 1;
	return 0;
}

/* Returns the bytes that count towards ALL_URIS_LIMIT. */
static size_t add_code_object(struct gpu_decoder *decoder, const struct list_node *node)
{
	char uri[URI_LIMIT];
	size_t size = read_uri(decoder, node->uri, uri);
	uint64_t end = node->uri + size;

	if (!size) {
		decoder_problem(decoder, "the code object at 0x%" PRIx64 " has no readable name",
				node->load_bias);
		return URI_LIMIT;
	}
	decoder_keep(decoder, GPU_RANGE_HOST, node->uri, size);
	decoder_keep(decoder, GPU_RANGE_PADDING, end, align_up(end, AMD_READER_LINE) - end);
	vec_push(&decoder->state->code_objects, { xstrdup(uri), node->load_bias });
	return size;
}

/* Returns why the walk ended early, or NULL. */
static const char *walk_list(struct gpu_decoder *decoder, uint64_t address)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	struct list_node node;

	for (size_t uri_bytes = 0; address; address = node.next) {
		if (map_get(&seen, address))
			return "loops";
		if (seen.count == GPU_CODE_OBJECT_LIMIT || uri_bytes > ALL_URIS_LIMIT)
			return "is longer than the limit";
		if (!decoder_fetch(decoder, GPU_RANGE_HOST, address, &node, sizeof(node)))
			return "is partly missing";
		map_put(&seen, address, 1);
		uri_bytes += add_code_object(decoder, &node);
	}
	return NULL;
}

void decode_code_objects(struct gpu_decoder *decoder, uint64_t r_debug)
{
	struct runtime_debug debug;
	const char *trouble = "is missing";

	if (!r_debug)
		return;
	if (decoder_fetch(decoder, GPU_RANGE_HOST, r_debug, &debug, sizeof(debug))) {
		decoder->state->runtime_version = debug.version;
		trouble = walk_list(decoder, debug.first_node);
		if (!trouble && debug.is_changing)
			trouble = "was being changed, and may be incomplete";
	}
	if (trouble)
		decoder_problem(decoder, "the list of code objects %s", trouble);
}
