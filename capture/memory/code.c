#include "capture/memory/code.h"

#include <elf.h>
#include <inttypes.h>

#include "capture/memory/heap_block.h"
#include "schema/base/bits.h"

enum { SEGMENT_LIMIT = 32, COMPARED_PAGES = 64 };

struct segments {
	size_t count;
	Elf64_Phdr items[SEGMENT_LIMIT];
};

/* The loadable segments that the first bytes of an image list. */
static struct segments parse_segments(const void *data, size_t size)
{
	struct cursor cursor = cursor_over(data, size);
	struct segments segments = { 0 };
	Elf64_Ehdr header;

	if (size < sizeof(header) || memcmp(data, ELFMAG, SELFMAG) != 0)
		return segments;
	memcpy(&header, data, sizeof(header));
	cursor_seek(&cursor, header.e_phoff);
	for (size_t i = 0; i < header.e_phnum && segments.count < SEGMENT_LIMIT; i++) {
		const uint8_t *bytes = cursor_take(&cursor, sizeof(Elf64_Phdr));

		if (!bytes)
			break;
		memcpy(&segments.items[segments.count], bytes, sizeof(Elf64_Phdr));
		segments.count += segments.items[segments.count].p_type == PT_LOAD;
	}
	return segments;
}

static struct segments loaded_segments(struct view *view, uint64_t bias)
{
	uint8_t start[PAGE_BYTES];

	return parse_segments(start, view->memory.read(&view->memory, bias, start, sizeof(start)));
}

/* Compares all of a small segment, and pages from all over a large one. */
static bool segment_matches(struct view *view, uint64_t bias, const Elf64_Phdr *segment,
			    const struct code_source *source)
{
	uint64_t stride = MAX(segment->p_filesz / COMPARED_PAGES, PAGE_BYTES);

	if (segment->p_offset > source->size ||
	    segment->p_filesz > source->size - segment->p_offset)
		return false;
	for (uint64_t at = 0; at < segment->p_filesz; at += stride) {
		uint8_t loaded[PAGE_BYTES];
		size_t size = view->memory.read(&view->memory, bias + segment->p_vaddr + at, loaded,
						MIN(sizeof(loaded), segment->p_filesz - at));

		if (memcmp(loaded, source->data + segment->p_offset + at, size) != 0)
			return false;
	}
	return true;
}

/* A wrong image would give wrong names and lines. */
static bool matches_loaded_code(struct view *view, uint64_t bias, const struct code_source *source)
{
	struct segments segments = parse_segments(source->data, source->size);
	bool matches = segments.count;

	for (size_t i = 0; matches && i < segments.count; i++)
		matches = !(segments.items[i].p_flags & PF_X) ||
			  segment_matches(view, bias, &segments.items[i], source);
	return matches;
}

/* A freed image can keep its code while other data moves into its symbols and debug sections, and
 * those have no loaded copy to be compared with. */
static bool is_still_held(struct view *view, const struct code_source *source)
{
	const struct mapping *mapping = host_maps_find(&view->copies->live->maps, source->address);

	return !source->address || (mapping && mapping->kind == MAPPING_FILE) ||
	       heap_block_is_in_use(&view->memory,
				    (struct address_range){ source->address, source->size });
}

static struct error *open_checked(struct view *view, const struct gpu_code_object *object,
				  bool may_hold_heap, struct code_source *source)
{
	CLEANUP(code_source_close) struct code_source opened = { 0 };

	TRY(code_source_open(object->uri, view->copies->live, &opened));
	if (!matches_loaded_code(view, object->load_bias, &opened))
		return error_new("it has changed since it was loaded");
	if (!may_hold_heap && !is_still_held(view, &opened))
		return error_new("its buffer may have been freed and reused; "
				 "--include=%#" PRIx64 "+%zu keeps it even so",
				 opened.address, opened.size);
	*source = opened;
	opened = (struct code_source){ 0 };
	return NULL;
}

static void list_segments(struct view *view, uint64_t bias, const struct code_source *source,
			  struct ranges *kept)
{
	struct segments segments = source->data ? parse_segments(source->data, source->size) :
						  loaded_segments(view, bias);

	for (const Elf64_Phdr *each = segments.items; each < segments.items + segments.count;
	     each++) {
		uint64_t limit = each->p_flags & PF_W ? CODE_DATA_LIMIT :
				 source->data	      ? 0 :
							LOADED_CODE_LIMIT;

		live_clip(view->copies->live,
			  (struct address_range){ bias + each->p_vaddr, MIN(each->p_memsz, limit) },
			  OWNER_GPU, kept);
	}
}

static bool *find_used(const struct gpu_state *state, const struct ranges *pcs)
{
	CLEANUP(ranges_deinit) struct ranges addresses = { 0 };
	bool *used = xcalloc(state->code_objects.count + 1, sizeof(*used));

	vec_each(pc, &pcs->list)
		ranges_add(&addresses, *pc);
	vec_each(dispatch, &state->dispatches)
		ranges_add(&addresses, (struct address_range){ dispatch->kernel_descriptor, 1 });
	ranges_merge(&addresses);
	vec_each(range, &addresses.list) {
		const struct gpu_code_object *holder = gpu_code_object_below(state, range->start);

		if (holder)
			used[holder - state->code_objects.items] = true;
	}
	return used;
}

static struct used_code *open_once(struct used_codes *codes, struct view *view,
				   const struct gpu_code_object *object, bool may_hold_heap)
{
	vec_each(code, &codes->list)
		if (strcmp(code->uri, object->uri) == 0 && code->source.data)
			return code;

	struct used_code *code = vec_push(&codes->list, { .uri = object->uri });

	code->error = open_checked(view, object, may_hold_heap, &code->source);
	return code;
}

struct used_codes keep_used_code(struct copies *copies, const struct gpu_state *state,
				 const struct ranges *pcs, bool may_hold_heap)
{
	CLEANUP(ranges_deinit) struct ranges kept = { 0 };
	AUTO_FREE bool *used = find_used(state, pcs);
	struct used_codes codes = { 0 };
	struct view view;

	view_init(&view, copies);
	vec_each(object, &state->code_objects)
		if (used[object - state->code_objects.items])
			list_segments(&view, object->load_bias,
				      &open_once(&codes, &view, object, may_hold_heap)->source,
				      &kept);
	copies_keep_ranges(copies, &kept);
	return codes;
}

void used_codes_deinit(struct used_codes *codes)
{
	vec_each(code, &codes->list) {
		code_source_close(&code->source);
		error_destroy(code->error);
	}
	free(codes->list.items);
}
