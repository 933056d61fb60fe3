#include "analyze/dump/dump_memory.h"

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/parallel.h"

static size_t read_memory(struct memory *base, uint64_t address, void *out, size_t size)
{
	struct dump_memory *memory = CONTAINER_OF(base, struct dump_memory, memory);
	size_t done = 0;

	while (done < size) {
		const struct dump_segment *segment = memory->recent;

		if (!segment || address - segment->start >= segment->size)
			segment = segments_find(&memory->dump->segments, address);
		if (!segment)
			break;
		memory->recent = segment;

		uint64_t skip = address - segment->start;
		size_t wanted = MIN(size - done, segment->size - skip);
		size_t got = core_cache_read(&memory->caches[segment->layer],
					     segment->offset + skip, (uint8_t *)out + done, wanted);

		done += got;
		address += got;
		if (got < wanted)
			break;
	}
	return done;
}

struct dump_memory *dump_memory_create(void)
{
	struct dump_memory *memory = xcalloc(1, sizeof(*memory));

	memory->memory.read = read_memory;
	return memory;
}

struct memory *dump_memory_use(struct dump_memory *memory, const struct dump *dump)
{
	memory->dump = dump;
	memory->recent = NULL;
	for (size_t i = 0; i < DUMP_FILE_LIMIT; i++)
		core_cache_use(&memory->caches[i], dump->files[i]);
	return &memory->memory;
}

void dump_memory_destroy(struct dump_memory *memory)
{
	if (!memory)
		return;
	for (size_t i = 0; i < DUMP_FILE_LIMIT; i++)
		core_cache_deinit(&memory->caches[i]);
	free(memory);
}

struct image_reading {
	struct dump_memory *first_reader;
	const struct dump *dump;
	const struct dump_image *image;
	uint8_t *data;
	atomic_size_t got;
};

static void read_image_part(void *context, size_t part, __attribute__((unused)) unsigned worker)
{
	struct image_reading *reading = context;
	const struct dump_image *image = reading->image;
	CLEANUP(dump_memory_destroy_at)
	struct dump_memory *own = part ? dump_memory_create() : NULL;
	struct dump_memory *memory = own ?: reading->first_reader;
	size_t start = part * HUGE_PAGE_SIZE, size = MIN(HUGE_PAGE_SIZE, image->size - start);

	if (own)
		dump_memory_use(own, reading->dump);
	reading->got += image->address ? read_memory(&memory->memory, image->address + start,
						     reading->data + start, size) :
					 core_cache_read(&memory->caches[0], image->offset + start,
							 reading->data + start, size);
}

struct error *dump_read_image(struct dump_memory *memory, const struct dump_image *image,
			      void **bytes)
{
	if (image->size > DUMP_IMAGE_BYTES_LIMIT ||
	    !core_file_justifies(memory->dump->files[0], image->size))
		return error_new("the dump's copy of %s is larger than the limit", image->uri);

	AUTO_FREE void *data = xmalloc_huge(image->size);
	struct image_reading reading = { memory, memory->dump, image, data, 0 };

	parallel_for(howmany(image->size, HUGE_PAGE_SIZE), read_image_part, &reading);
	if (reading.got != image->size || hash_bytes(0, data, image->size) != image->hash)
		return error_new("the dump's copy of %s is damaged", image->uri);
	*bytes = TAKE(data);
	return NULL;
}

void dump_verify(struct dump_memory *memory)
{
	for (size_t i = 0; i < DUMP_FILE_LIMIT; i++)
		if (memory->caches[i].file)
			core_cache_verify(&memory->caches[i]);
}
