/* Writes what is known of a dump as a new plain core. Holes and damage become absent segments,
 * where zstd -d would leave zeros. */
#include "analyze/dump/dump_memory.h"
#include "analyze/dump/elf_core.h"
#include "schema/base/bits.h"
#include "schema/dump/writer.h"

/* The size of the run at OFFSET whose frames are all damaged, or all intact. */
static uint64_t measure_run(const struct core_file *file, uint64_t offset, uint64_t size,
			    bool damaged)
{
	uint64_t end = damaged ? offset : MAX(offset, file->plain_size);

	for (const struct frame *frame;
	     end - offset < size && (frame = core_file_find_frame(file, end));
	     end = frame->offset + frame->size)
		if ((file->frame_states[frame - file->frames.items] == FRAME_DAMAGED) != damaged)
			break;
	return MIN(end - offset, size);
}

static void add_intact_parts(struct dump_contents *contents, const struct core_file *file,
			     const struct dump_segment *segment)
{
	for (uint64_t at = 0; at < segment->size;) {
		uint64_t size = measure_run(file, segment->offset + at, segment->size - at, false);

		vec_push(&contents->ranges,
			 { .start = segment->start + at, .size = size, .flags = segment->flags });
		at += size;
		at += measure_run(file, segment->offset + at, segment->size - at, true);
	}
}

/* Damaged ones are left out. LOADED owns the others. */
static struct error *add_images(struct dump_contents *contents, struct dump_memory *memory,
				struct map *loaded)
{
	CLEANUP(map_deinit) struct map tried = { 0 };
	uint64_t total = 0;

	vec_each(image, &memory->dump->images) {
		uint64_t key = image_key(image);
		void *bytes = map_get_pointer(loaded, key);

		if (!map_get(&tried, key)) {
			total += image->size;
			if (!core_file_justifies(memory->dump->files[0], total))
				return error_new("its code objects are larger than the limit");
			error_destroy(dump_read_image(memory, image, &bytes));
			map_put(&tried, key, 1);
		}
		if (!bytes)
			continue;
		map_put_pointer(loaded, key, bytes);
		vec_push(&contents->images,
			 { image->uri, bytes, image->size, .address = image->address });
	}
	return NULL;
}

struct error *dump_write_core(struct dump_memory *memory, struct sink *sink)
{
	const struct dump *dump = memory->dump;
	struct facts facts = { { (uint8_t *)dump->facts.data, dump->facts.size, 0 } };
	CLEANUP(dump_contents_deinit)
	struct dump_contents contents = { .machine = dump->machine,
					  .facts = dump->header.version ? &facts : NULL,
					  .source = &memory->memory,
					  .source_is_whole = true,
					  .plain = true };

	dump_verify(memory);
	vec_each(note, &dump->notes)
		if (strcmp(note->owner, DUMP_NOTE_OWNER) != 0)
			vec_push(&contents.notes, *note);
	vec_each(segment, &dump->segments)
		add_intact_parts(&contents, dump->files[segment->layer], segment);
	vec_each(padding, &dump->padding)
		vec_push(&contents.ranges,
			 { .start = padding->start, .size = padding->size, .is_padding = true });

	struct map loaded = { 0 };
	struct error *error =
		add_images(&contents, memory, &loaded) ?: dump_write(&contents, sink, NULL);

	map_deinit_freeing(&loaded, free);
	return error;
}
