/* Reads the notes that only a dump has. */
#include "analyze/dump/elf_core.h"
#include "schema/base/bits.h"

static struct cursor note_cursor(const struct dump *dump, enum dump_note_type type)
{
	const struct dump_note *note = dump_find_note(dump, DUMP_NOTE_OWNER, type);

	return note ? cursor_over(note->data, note->size) : (struct cursor){ .failed = true };
}

/* Returns the whole facts at the start of CURSOR. */
static struct cursor intact_facts(struct cursor cursor, struct core_file *file)
{
	struct fact fact;
	size_t size = 0;

	while (facts_next(&cursor, &fact))
		size = cursor.offset;
	if (cursor.failed)
		core_file_add_damage(file, "some of its notes are lost");
	return cursor_over(cursor.data, size);
}

static void add_late_facts(struct dump *dump, struct core_cache *cache, uint64_t offset)
{
	size_t early_size = dump->facts.size;
	uint8_t stored[DUMP_LATE_FACTS_SIZE];
	struct cursor note =
		cursor_over(stored, core_cache_read(cache, offset, stored, sizeof(stored)));
	struct cursor late = intact_facts(cursor_slice(&note, cursor_u32(&note)), cache->file);

	if (!late.size)
		return;

	uint8_t *all = *vec_push(&dump->buffers, xmalloc(early_size + late.size));

	if (early_size)
		memcpy(all, dump->facts.data, early_size);
	memcpy(all + early_size, late.data, late.size);
	dump->facts = cursor_over(all, early_size + late.size);
}

uint64_t image_key(const struct dump_image *image)
{
	return hash_mix(hash_mix(hash_mix(image->hash, image->size), image->address),
			image->offset);
}

int compare_image_uris(const void *left, const void *right)
{
	return strcmp(((const struct dump_image *)left)->uri,
		      ((const struct dump_image *)right)->uri);
}

static void read_images(struct dump *dump, struct core_file *file)
{
	struct cursor list = intact_facts(note_cursor(dump, DUMP_NOTE_IMAGE_LIST), file);
	CLEANUP(map_deinit) struct map seen = { 0 };
	uint64_t room = file->core_size;
	struct fact fact;

	while (facts_next_in(&list, "images", &fact)) {
		struct dump_image image = { .uri = fact_text(&fact, "uri"),
					    .size = fact_number(&fact, "size"),
					    .hash = fact_number(&fact, "hash"),
					    .address = fact_number(&fact, "address"),
					    .offset = fact_number(&fact, "offset") };
		uint64_t new_bytes = map_get(&seen, image_key(&image)) ? 0 : image.size;

		if (!image.uri || new_bytes > room ||
		    dump->images.count == DUMP_IMAGE_COUNT_LIMIT) {
			core_file_add_damage(file, "some of its code objects are lost");
			continue;
		}
		room -= new_bytes;
		map_put(&seen, image_key(&image), 1);
		vec_push(&dump->images, image);
	}
	vec_sort(&dump->images, compare_image_uris);
}

struct stream_header {
	struct core_cache *cache;
	const struct dump_header *header;
	uint8_t *holes; /* NULL if the list was lost */
	uint64_t pages_left;
};

static bool is_hole(const struct stream_header *stream, uint64_t offset, size_t size)
{
	static const uint8_t zeros[DUMP_PAGE_SIZE];
	uint64_t page = (offset - stream->header->stream_offset) / DUMP_PAGE_SIZE;
	uint8_t bytes[DUMP_PAGE_SIZE];

	if (stream->holes)
		return stream->holes[page / 8] >> page % 8 & 1;
	/* Without the bitmap, take every page of zeros for a hole. */
	return core_cache_read(stream->cache, offset, bytes, size) != size ||
	       memcmp(bytes, zeros, size) == 0;
}

/* False if the segment cannot be what the writer made. */
static bool add_readable_parts(struct stream_header *stream, const struct dump_segment *segment,
			       struct dump_segments *parts)
{
	uint64_t start = segment->offset - stream->header->stream_offset, run = 0, size;

	if (segment->size > stream->header->stream_size - start)
		return false;
	for (uint64_t at = 0; at < segment->size; at += size) {
		if (!stream->pages_left-- || parts->count >= DUMP_SEGMENT_LIMIT)
			return false;
		size = MIN(segment->size - at, DUMP_PAGE_SIZE - (start + at) % DUMP_PAGE_SIZE);
		if (is_hole(stream, segment->offset + at, size)) {
			segments_add_part(parts, segment, segment->start + run,
					  segment->start + at);
			run = at + size;
		}
	}
	segments_add_part(parts, segment, segment->start + run, segment->start + segment->size);
	return true;
}

static void remove_holes(struct dump *dump, struct core_cache *cache,
			 const struct dump_header *header)
{
	uint64_t pages = MIN(header->stream_size, cache->file->core_size) / DUMP_PAGE_SIZE + 1;
	size_t size = align_up(header->stream_size / DUMP_PAGE_SIZE, 8) / 8;
	bool is_plausible = header->stream_size <= cache->file->core_size &&
			    header->stream_size % DUMP_PAGE_SIZE == 0;
	AUTO_FREE uint8_t *holes = is_plausible ? xmalloc(size) : NULL;
	struct stream_header stream = { cache, header, NULL, pages };
	struct dump_segments parts = { 0 };
	bool is_sound = true;

	if (holes && core_cache_read(cache, header->holes_offset, holes, size) == size)
		stream.holes = holes;
	vec_each(segment, &dump->segments)
		if (segment->offset - header->stream_offset >= header->stream_size)
			vec_push(&parts, *segment);
		else
			is_sound = is_sound && add_readable_parts(&stream, segment, &parts);
	if (!stream.holes || !is_sound)
		core_file_add_damage(cache->file, "its list of unreadable pages is lost");
	free(dump->segments.items);
	dump->segments = parts;
}

void own_notes_read(struct dump *dump, struct core_cache *cache)
{
	dump->facts = intact_facts(note_cursor(dump, DUMP_NOTE_FACTS), cache->file);
	if (dump->header.late_facts_offset)
		add_late_facts(dump, cache, dump->header.late_facts_offset);
	read_images(dump, cache->file);
	if (dump->header.stream_size)
		remove_holes(dump, cache, &dump->header);
}
