#include "schema/dump/plan.h"

#include <elf.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/dump/segments.h"
#include "schema/gpu/machines.h"

enum { SMALL_SEGMENT_SIZE = 16384, NOTE_ALIGNMENT = 4, NOTE_SEGMENT_COUNT = 3 };

/* Where ranges overlap, the later layer wins. Until it is placed, a segment's `offset` points at
 * its data. */
enum layer { LAYER_PADDING, LAYER_STREAMED, LAYER_COPIED, LAYER_IMAGE };

struct core_planner {
	const struct dump_contents *contents;
	struct core_plan *plan;
	struct frame_cache *cache; /* may be NULL */
	uint64_t offset;	   /* of the next byte */
	struct dump_segments segments;
	uint64_t *hashes; /* by image */
	/* The notes, the loads, and then the note segments that are read on demand. */
	Elf64_Phdr *headers;
	size_t next_late_header;
	/* The list precedes the images but holds their offsets, so it is filled in afterwards. */
	uint8_t *image_list;
	uint64_t *image_offsets;
	bool is_earlier_look;	  /* whose images are all found by offset */
	struct map stored_images; /* the offset of each image's bytes, by its hash */
};

static void *allocate(struct core_planner *planner, size_t size)
{
	return *vec_push(&planner->plan->buffers, xcalloc(size, 1));
}

/* Returns the offset. */
static uint64_t place(struct core_planner *planner, const void *data, uint64_t size)
{
	if (size)
		vec_push(&planner->plan->pieces, { planner->offset, size, data, 0 });
	planner->offset += size;
	return planner->offset - size;
}

static void align_to(struct core_planner *planner, uint64_t alignment)
{
	planner->offset = align_up(planner->offset, alignment);
}

static void end_section(struct core_planner *planner, enum core_section section)
{
	planner->plan->section_ends[section] = planner->offset;
}

/* Returns the offset of its data. */
static uint64_t place_note(struct core_planner *planner, struct dump_note note)
{
	size_t owner_size = strlen(note.owner) + 1;
	Elf64_Nhdr *header = allocate(planner, sizeof(*header) + owner_size);

	*header = (Elf64_Nhdr){ (uint32_t)owner_size, (uint32_t)note.size, note.type };
	memcpy(header + 1, note.owner, owner_size);
	place(planner, header, sizeof(*header) + owner_size);
	align_to(planner, NOTE_ALIGNMENT);

	uint64_t offset = place(planner, note.data, note.size);

	align_to(planner, NOTE_ALIGNMENT);
	return offset;
}

static uint64_t place_own_note(struct core_planner *planner, uint32_t type, const void *data,
			       size_t size)
{
	return place_note(planner, (struct dump_note){ DUMP_NOTE_OWNER, type, data, size });
}

static Elf64_Phdr notes_since(const struct core_planner *planner, uint64_t start)
{
	return (Elf64_Phdr){ .p_type = PT_NOTE,
			     .p_offset = start,
			     .p_filesz = planner->offset - start,
			     .p_align = NOTE_ALIGNMENT };
}

static struct error *write_hash(void *context, struct sink *sink)
{
	const struct dump_image_source *image = context;
	uint64_t hash = hash_bytes(0, image->data, image->size);

	return sink->write(sink, &hash, sizeof(hash));
}

/* The cache also remembers a large file's hash, so that only the first dump reads the file. */
static uint64_t hash_image(struct frame_cache *cache, struct dump_image_source image)
{
	struct cursor kept = { .failed = true };

	if (cache && image.file_id && image.size >= LARGE_IMAGE_SIZE)
		kept = frame_cache_get(cache, image.file_id, write_hash, &image);
	return kept.failed ? hash_bytes(0, image.data, image.size) : cursor_u64(&kept);
}

static void hash_images(struct core_planner *planner)
{
	CLEANUP(map_deinit) struct map known = { 0 };

	for (size_t i = 0; i < planner->contents->images.count; i++) {
		const struct dump_image_source *image = &planner->contents->images.items[i];
		uint64_t key = hash_mix(hash_mix(0, (uintptr_t)image->data), image->size);

		planner->hashes[i] = map_get(&known, key) ?: hash_image(planner->cache, *image);
		if (planner->hashes[i])
			map_put(&known, key, planner->hashes[i]);
	}
}

static void collect_segments(struct core_planner *planner)
{
	vec_each(range, &planner->contents->ranges) {
		enum layer layer = range->is_padding ? LAYER_PADDING :
				   range->data	     ? LAYER_COPIED :
						       LAYER_STREAMED;

		vec_push(&planner->segments, { range->start, range->size, (uintptr_t)range->data,
					       range->flags ?: PF_R | PF_W, layer });
	}
	vec_each(image, &planner->contents->images)
		if (image->address && !planner->is_earlier_look)
			vec_push(&planner->segments, { image->address, image->size,
						       (uintptr_t)image->data, PF_R, LAYER_IMAGE });
	segments_flatten(&planner->segments);
}

static bool has_file_images(const struct dump_contents *contents)
{
	vec_each(image, &contents->images)
		if (!image->address)
			return contents->facts;
	return false;
}

/* Whether there are pages that may turn out to be holes. */
static bool has_stream(const struct core_planner *planner)
{
	vec_each(segment, &planner->segments)
		if (segment->layer == LAYER_STREAMED)
			return !planner->contents->source_is_whole;
	return false;
}

static bool has_late_notes(const struct core_planner *planner)
{
	return planner->contents->facts && (planner->contents->finish || has_stream(planner));
}

static void place_headers(struct core_planner *planner)
{
	Elf64_Ehdr *elf = allocate(planner, sizeof(*elf));
	size_t count = 1 + planner->segments.count;

	planner->next_late_header = count;
	count += (size_t)has_file_images(planner->contents) + has_late_notes(planner);
	*elf = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT, gpu_machine_abi(planner->contents->machine) },
		.e_type = ET_CORE,
		.e_machine = planner->contents->machine,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(*elf),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (uint16_t)MIN(count, PN_XNUM),
	};
	place(planner, elf, sizeof(*elf));
	end_section(planner, SECTION_ELF_HEADER);
	planner->headers = allocate(planner, count * sizeof(Elf64_Phdr));
	elf->e_phoff = place(planner, planner->headers, count * sizeof(Elf64_Phdr));
	if (count < PN_XNUM)
		return;

	Elf64_Shdr *section = allocate(planner, sizeof(*section));

	section->sh_info = (uint32_t)count;
	elf->e_shentsize = sizeof(*section);
	elf->e_shnum = 1;
	elf->e_shoff = place(planner, section, sizeof(*section));
}

static struct facts list_images(const struct core_planner *planner)
{
	struct facts list = { 0 };

	for (size_t i = 0; i < planner->contents->images.count; i++) {
		const struct dump_image_source *image = &planner->contents->images.items[i];

		FACT(&list, "images", FACT_TEXT("uri", image->uri), FACT_INT("size", image->size),
		     FACT_INT("hash", planner->hashes[i]),
		     FACT_INT("address", planner->is_earlier_look ? 0 : image->address),
		     FACT_INT("offset", planner->image_offsets[i]));
	}
	return list;
}

static void place_notes(struct core_planner *planner)
{
	const struct facts *facts = planner->contents->facts;
	struct dump_header *header = &planner->plan->header;
	uint64_t start = planner->offset;

	if (facts && !planner->is_earlier_look)
		place_own_note(planner, DUMP_NOTE_HEADER, header, sizeof(*header));
	vec_each(note, &planner->contents->notes)
		place_note(planner, *note);
	if (facts) {
		CLEANUP(facts_deinit) struct facts list = list_images(planner);

		planner->image_list = allocate(planner, list.bytes.count);
		place_own_note(planner, DUMP_NOTE_IMAGE_LIST, planner->image_list,
			       list.bytes.count);
		place_own_note(planner, DUMP_NOTE_FACTS, facts->bytes.items, facts->bytes.count);
	}
	planner->headers[0] = notes_since(planner, start);
}

static enum core_section section_of(const struct dump_segment *segment)
{
	if (segment->layer == LAYER_STREAMED)
		return SECTION_STREAM;
	if (segment->layer == LAYER_IMAGE)
		return SECTION_IMAGES;
	return segment->size <= SMALL_SEGMENT_SIZE ? SECTION_SMALL_SEGMENTS :
						     SECTION_LARGE_SEGMENTS;
}

static uint64_t place_segment(struct core_planner *planner, const struct dump_segment *segment)
{
	uint64_t offset = planner->offset;
	uint64_t page = planner->contents->source_is_whole ? 1 : DUMP_PAGE_SIZE;

	switch (segment->layer) {
	case LAYER_PADDING:
		planner->offset += segment->size;
		return offset;
	case LAYER_STREAMED:
		/* Keep pages aligned, so that one bit of the bitmap of holes covers one page of
		 * memory. */
		offset += segment->start % page;
		vec_push(&planner->plan->pieces, { offset, segment->size, NULL, segment->start });
		planner->offset = align_up(offset + segment->size, page);
		return offset;
	default:
		return place(planner, (const void *)(uintptr_t)segment->offset, segment->size);
	}
}

static void place_segments(struct core_planner *planner, enum core_section section)
{
	for (size_t i = 0; i < planner->segments.count; i++) {
		const struct dump_segment *segment = &planner->segments.items[i];
		uint32_t mark = segment->layer == LAYER_PADDING ? DUMP_SEGMENT_PADDING : 0;

		if (section_of(segment) == section)
			planner->headers[1 + i] =
				(Elf64_Phdr){ .p_type = PT_LOAD,
					      .p_flags = segment->flags | mark,
					      .p_offset = place_segment(planner, segment),
					      .p_vaddr = segment->start,
					      .p_filesz = segment->size,
					      .p_memsz = segment->size,
					      .p_align = 1 };
	}
}

static void place_image_note(struct core_planner *planner, size_t index)
{
	const struct dump_image_source *image = &planner->contents->images.items[index];
	uint64_t hash = planner->hashes[index];

	planner->image_offsets[index] =
		map_get(&planner->stored_images, hash) ?:
			place_own_note(planner, DUMP_NOTE_IMAGE_BYTES, image->data, image->size);
	map_put(&planner->stored_images, hash, planner->image_offsets[index]);
}

static void place_file_images(struct core_planner *planner)
{
	align_to(planner, NOTE_ALIGNMENT);

	uint64_t start = planner->offset;

	for (size_t i = 0; i < planner->contents->images.count; i++)
		if (!planner->contents->images.items[i].address)
			place_image_note(planner, i);
	planner->headers[planner->next_late_header++] = notes_since(planner, start);
}

/* Lets the earlier look refer to the images that are stored as segments. */
static void note_memory_images(struct core_planner *planner)
{
	for (size_t i = 0; i < planner->contents->images.count; i++) {
		const struct dump_image_source *image = &planner->contents->images.items[i];
		const struct dump_segment *segment =
			segments_find(&planner->segments, image->address);

		if (image->address && segment && segment->offset == (uintptr_t)image->data &&
		    segment->size == image->size)
			map_put(&planner->stored_images, planner->hashes[i],
				planner->headers[1 + segment - planner->segments.items].p_offset);
	}
}

static void fill_image_list(struct core_planner *planner)
{
	CLEANUP(facts_deinit) struct facts list = list_images(planner);

	if (planner->image_list && list.bytes.count)
		memcpy(planner->image_list, list.bytes.items, list.bytes.count);
}

DEFINE_ORDER(compare_offsets, struct large_image, offset)

static void list_large_images(struct core_planner *planner)
{
	CLEANUP(map_deinit) struct map listed = { 0 };

	for (size_t i = 0; i < planner->contents->images.count; i++) {
		uint64_t size = planner->contents->images.items[i].size, hash = planner->hashes[i];
		uint64_t offset = map_get(&planner->stored_images, hash);

		if (size >= LARGE_IMAGE_SIZE && offset && !map_get(&listed, hash))
			vec_push(&planner->plan->large_images, { offset, size, hash });
		map_put(&listed, hash, true);
	}
	vec_sort(&planner->plan->large_images, compare_offsets);
}

static void place_images(struct core_planner *planner)
{
	place_segments(planner, SECTION_IMAGES);
	if (has_file_images(planner->contents))
		place_file_images(planner);
	note_memory_images(planner);
	list_large_images(planner);
	fill_image_list(planner);
	end_section(planner, SECTION_IMAGES);
}

static void place_stream(struct core_planner *planner)
{
	struct dump_header *header = &planner->plan->header;

	header->stream_offset = planner->offset;
	place_segments(planner, SECTION_STREAM);
	header->stream_size = has_stream(planner) ? planner->offset - header->stream_offset : 0;
	align_to(planner, NOTE_ALIGNMENT);
	end_section(planner, SECTION_STREAM);
}

static void place_late_notes(struct core_planner *planner)
{
	struct core_plan *plan = planner->plan;
	uint64_t start = planner->offset;
	size_t size = align_up(plan->header.stream_size / DUMP_PAGE_SIZE, 8) / 8;

	plan->holes = size ? allocate(planner, size) : NULL;
	plan->header.holes_offset = place_own_note(planner, DUMP_NOTE_HOLES, plan->holes, size);
	if (planner->contents->finish) {
		plan->late_facts = allocate(planner, DUMP_LATE_FACTS_SIZE);
		plan->header.late_facts_offset = place_own_note(
			planner, DUMP_NOTE_LATE_FACTS, plan->late_facts, DUMP_LATE_FACTS_SIZE);
	}
	planner->headers[planner->next_late_header++] = notes_since(planner, start);
}

static void place_all(struct core_planner *planner)
{
	place_headers(planner);
	place_notes(planner);
	planner->plan->header.notes_end = planner->offset;
	end_section(planner, SECTION_NOTES);
	place_segments(planner, SECTION_SMALL_SEGMENTS);
	end_section(planner, SECTION_SMALL_SEGMENTS);
	place_images(planner);
	place_segments(planner, SECTION_LARGE_SEGMENTS);
	align_to(planner, has_stream(planner) ? DUMP_PAGE_SIZE : 1);
	end_section(planner, SECTION_LARGE_SEGMENTS);
	place_stream(planner);
	if (has_late_notes(planner))
		place_late_notes(planner);
	align_to(planner, NOTE_ALIGNMENT);
	end_section(planner, SECTION_LATE_NOTES);
}

/* Refuses to write a dump that the reader's limits would reject. */
static struct error *check_limits(const struct core_planner *planner)
{
	const struct dump_contents *contents = planner->contents;

	if (planner->segments.count + NOTE_SEGMENT_COUNT > DUMP_SEGMENT_LIMIT)
		return error_new("the dump would have more than %d segments", DUMP_SEGMENT_LIMIT);
	if (contents->images.count > DUMP_IMAGE_COUNT_LIMIT)
		return error_new("the dump would have more than %d code objects",
				 DUMP_IMAGE_COUNT_LIMIT);
	if (planner->headers[0].p_filesz > DUMP_NOTE_BYTES_LIMIT)
		return error_new("the dump's notes would be larger than the limit");
	vec_each(image, &contents->images)
		if (image->size > DUMP_IMAGE_BYTES_LIMIT)
			return error_new("%s is larger than the limit", image->uri);
	return NULL;
}

static void start_look(struct core_planner *planner, const struct dump_contents *contents)
{
	planner->contents = contents;
	planner->segments.count = 0;
	planner->hashes = allocate(planner, contents->images.count * sizeof(uint64_t));
	planner->image_offsets = allocate(planner, contents->images.count * sizeof(uint64_t));
	hash_images(planner);
	collect_segments(planner);
}

/* No program header of the core covers it, so debuggers see the later look alone. */
static struct error *place_earlier_look(struct core_planner *planner)
{
	struct dump_header *header = &planner->plan->header;

	planner->is_earlier_look = true;
	start_look(planner, planner->contents->earlier_look);
	header->earlier_look_headers = 1 + planner->segments.count;

	size_t size = header->earlier_look_headers * sizeof(Elf64_Phdr);

	planner->headers = allocate(planner, size);
	header->earlier_look_offset = place(planner, planner->headers, size);
	place_notes(planner);
	for (size_t i = 0; i < planner->contents->images.count; i++)
		place_image_note(planner, i);
	fill_image_list(planner);
	place_segments(planner, SECTION_SMALL_SEGMENTS);
	place_segments(planner, SECTION_LARGE_SEGMENTS);
	return check_limits(planner);
}

struct error *core_plan_make(const struct dump_contents *contents, struct core_plan *plan)
{
	struct core_planner planner = { .plan = plan, .cache = contents->frame_cache };

	*plan = (struct core_plan){ .header.version = DUMP_FORMAT_VERSION };
	start_look(&planner, contents);
	place_all(&planner);

	struct error *error = check_limits(&planner);

	if (!error && contents->earlier_look)
		error = place_earlier_look(&planner);
	end_section(&planner, SECTION_EARLIER_LOOK);
	free(planner.segments.items);
	map_deinit(&planner.stored_images);
	return error;
}

void core_plan_deinit(struct core_plan *plan)
{
	vec_free_all(&plan->buffers);
	free(plan->pieces.items);
	free(plan->large_images.items);
	*plan = (struct core_plan){ 0 };
}
