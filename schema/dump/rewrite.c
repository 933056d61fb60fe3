/* Writes what is known of a dump as a new plain core. Holes and damage become absent segments,
 * where zstd -d would leave zeros. */
#include "schema/base/bits.h"
#include "schema/dump/dump_memory.h"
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

static void add_images(struct dump_contents *contents, struct dump_memory *memory)
{
	uint64_t total = 0;

	vec_each(image, &memory->dump->images) {
		void *bytes;

		total += MIN(image->size, DUMP_IMAGE_BYTES_LIMIT);
		if (!core_file_justifies(memory->dump->files[0], total))
			return;

		CLEANUP(error_destroy_at)
		struct error *error = dump_read_image(memory, image, &bytes);

		if (!error)
			vec_push(&contents->images,
				 { image->uri, bytes, image->size, image->address });
	}
}

struct error *dump_write_core(struct dump_memory *memory, struct sink *sink)
{
	const struct dump *dump = memory->dump;
	struct facts facts = { { (uint8_t *)dump->facts.data, dump->facts.size, 0 } };
	CLEANUP(dump_contents_deinit)
	struct dump_contents contents = { .machine = dump->machine,
					  .facts = dump->format_version ? &facts : NULL,
					  .source = &memory->memory,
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
	add_images(&contents, memory);

	struct error *error = dump_write(&contents, sink, NULL);

	vec_each(image, &contents.images)
		free((void *)image->data);
	return error;
}
