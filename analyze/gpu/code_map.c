#include "analyze/gpu/code_map.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"

void code_map_add(struct code_map *map, struct code_image *image, uint64_t bias, uint64_t id)
{
	struct loaded_code code = { image, bias, id, code_image_extent(image), bias };
	struct loaded_code *slot = vec_extend(&map->objects, 1);

	code.range.start += bias;
	for (; slot > map->objects.items && slot[-1].range.start > code.range.start; slot--)
		*slot = slot[-1];
	*slot = code;
}

const struct loaded_code *code_map_find(const struct code_map *map, uint64_t address)
{
	const struct loaded_code *code = vec_floor(&map->objects, range.start, address);

	return code && range_holds(code->range, address) ? code : NULL;
}

void code_map_deinit(struct code_map *map)
{
	free(map->objects.items);
	*map = (struct code_map){ 0 };
}

static size_t read_images(const struct code_map *map, uint64_t address, void *out, size_t size)
{
	const struct loaded_code *code = code_map_find(map, address);
	size_t available;
	const uint8_t *bytes =
		code ? code_image_bytes(code->image, address - code->bias, &available) : NULL;

	if (!bytes)
		return 0;
	memcpy(out, bytes, MIN(size, available));
	return MIN(size, available);
}

static size_t read_either(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct code_memory *self = CONTAINER_OF(memory, struct code_memory, memory);
	uint8_t *bytes = out;
	size_t done = 0;

	while (done < size) {
		done += self->inner->read(self->inner, address + done, bytes + done, size - done);
		if (done == size)
			break;

		size_t more = read_images(self->map, address + done, bytes + done, size - done);

		if (!more)
			break;
		done += more;
	}
	return done;
}

struct code_memory code_memory_over(struct memory *inner, const struct code_map *map)
{
	return (struct code_memory){ { read_either }, inner, map };
}
