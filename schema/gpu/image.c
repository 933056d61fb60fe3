#include "schema/gpu/image.h"

#include <dwarf.h>
#include <gelf.h>

#include "schema/base/bits.h"
#include "schema/base/elf_note.h"
#include "schema/base/text.h"
#include "schema/gpu/image_parts.h"
#include "schema/gpu/machines.h"

enum { NT_AMDGPU_METADATA_NOTE = 32, SEGMENT_LIMIT = 64, SECTION_LIMIT = 256 };

static void read_notes(struct code_image *image, struct cursor notes)
{
	for (struct elf_note note; elf_note_next(&notes, 4, &note);) {
		if (elf_note_is(&note, ELF_NOTE_GNU, NT_GNU_BUILD_ID))
			image->build_id = note.data;
		if (elf_note_is(&note, "AMDGPU", NT_AMDGPU_METADATA_NOTE))
			image->metadata = note.data;
	}
}

static struct error *read_segments(struct code_image *image)
{
	uint64_t low = UINT64_MAX, high = 0;
	size_t count = 0;

	if (elf_getphdrnum(image->elf, &count) || count > SEGMENT_LIMIT)
		return error_new("the code object's program headers are damaged");
	for (size_t i = 0; i < count; i++) {
		struct cursor file = cursor_over(image->bytes, image->size);
		GElf_Phdr header;

		if (!gelf_getphdr(image->elf, (int)i, &header))
			return error_new("the code object's program headers are damaged");
		/* A debug file keeps the headers of segments whose bytes it lacks. */
		cursor_seek(&file, header.p_offset);
		struct cursor contents = cursor_slice(&file, header.p_filesz);

		if (header.p_type == PT_NOTE)
			read_notes(image, contents);
		if (header.p_type == PT_DYNAMIC)
			image->dynamic = contents;
		if (header.p_type != PT_LOAD)
			continue;
		if (header.p_memsz > UINT64_MAX - header.p_vaddr ||
		    header.p_filesz > header.p_memsz)
			return error_new("segment %zu of the code object has an impossible size",
					 i);
		low = MIN(low, header.p_vaddr);
		high = MAX(high, header.p_vaddr + header.p_memsz);
		if (contents.size && !(header.p_flags & PF_W))
			vec_push(&image->segments, { .range = { header.p_vaddr, contents.size },
						     .data = contents.data,
						     .is_code = header.p_flags & PF_X });
	}
	if (low >= high)
		return error_new("the code object has nothing to load");
	image->extent = (struct address_range){ low, high - low };
	return NULL;
}

/* .gnu_debugaltlink and .debug_sup make libdw open another file, it inflates .zdebug sections with
 * no bound, and it may mistake .dwo and LTO sections for the real ones. */
static bool is_refused_section(const char *name)
{
	return strstr(name, "debugaltlink") || strstr(name, "debug_sup") ||
	       text_starts_with(name, ".z") || strstr(name, ".dwo") || strstr(name, "debuglto");
}

/* Returns whether any is compressed. */
static bool survey_sections(struct code_image *image)
{
	bool is_compressed = false;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(image->elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		is_compressed |= (header.sh_flags & SHF_COMPRESSED) != 0;
		image->is_debug_refused |=
			is_refused_section(elf_strptr(image->elf, names, header.sh_name) ?: "");
	}
	image->has_debug_info = elf_section_named(image->elf, ".debug_info");
	return is_compressed;
}

static struct error *parse(struct code_image *image)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	if (image->size < sizeof(header) || memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
		return error_new("the code object is not an ELF file");
	memcpy(&header, image->bytes, sizeof(header));
	if (!machine_is_gpu(header.e_machine) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("the code object is not for a GPU");
	/* libelf allocates memory for each section on opening. An e_shnum of 0 means 65,280 or
	 * more. */
	if (header.e_shnum > SECTION_LIMIT || (!header.e_shnum && header.e_shoff))
		return error_new("the code object has more sections than the limit of %d",
				 SECTION_LIMIT);
	image->machine = header.e_machine;
	image->elf = elf_memory((char *)image->bytes, image->size);
	TRY(read_segments(image));
	image->has_compressed_section = survey_sections(image);
	return NULL;
}

struct error *code_image_borrow(const void *bytes, size_t size, struct code_image **result)
{
	CLEANUP(code_image_destroy_at) struct code_image *image = xcalloc(1, sizeof(*image));

	image->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	image->bytes = bytes;
	image->size = size;
	TRY(parse(image));
	*result = TAKE(image);
	return NULL;
}

struct error *code_image_create(void *bytes, size_t size, struct code_image **image)
{
	AUTO_FREE void *owned = bytes;

	TRY(code_image_borrow(bytes, size, image));
	(*image)->owned_bytes = TAKE(owned);
	return NULL;
}

void code_image_destroy(struct code_image *image)
{
	if (!image)
		return;

	struct lazy_part *parts[] = { &image->own_lines, &image->unwind_rows, &image->source_frames,
				      &image->cfi,	 &image->functions,   &image->kernels,
				      &image->symbols };

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (parts[i]->value)
			parts[i]->deinit(parts[i]->value);
		free(parts[i]->value);
	}
	symbolizer_deinit(&image->symbolizer);
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	elf_end(image->copy_elf);
	code_image_destroy(image->debug);
	free(image->segments.items);
	free(image->copy);
	free(image->owned_bytes);
	free(image);
}

static bool same_bytes(struct cursor a, struct cursor b)
{
	return a.size && a.size == b.size && !memcmp(a.data, b.data, a.size);
}

static bool same_build(struct code_image *a, struct code_image *b)
{
	if (a->build_id.size && b->build_id.size)
		return same_bytes(a->build_id, b->build_id);

	struct section ours = image_section(a, ".text"), theirs = image_section(b, ".text");

	return ours.address == theirs.address && same_bytes(ours.bytes, theirs.bytes);
}

struct error *code_image_add_debug_file(struct code_image *image, struct code_image *debug)
{
	CLEANUP(code_image_destroy_at) struct code_image *owned = debug;

	if (image->debug)
		return error_new("the code object has a debug file already");
	if (!same_build(image, debug))
		return error_new("the debug file is from another build");
	image->debug = TAKE(owned);
	return NULL;
}

const void *code_image_file(const struct code_image *image, size_t *size)
{
	*size = image->size;
	return image->bytes;
}

struct address_range code_image_extent(const struct code_image *image)
{
	return image->extent;
}

const uint8_t *code_image_bytes(const struct code_image *image, uint64_t address, size_t *size)
{
	vec_each(segment, &image->segments) {
		if (!range_holds(segment->range, address))
			continue;
		*size = segment->range.size - (address - segment->range.start);
		return segment->data + (address - segment->range.start);
	}
	return NULL;
}

static struct code_image *dwarf_holder(const struct code_image *image)
{
	return image->debug && image->debug->has_debug_info ? image->debug :
							      (struct code_image *)image;
}

bool code_image_has_debug_info(const struct code_image *image)
{
	return dwarf_holder(image)->has_debug_info && !dwarf_holder(image)->is_debug_refused;
}

/* Almost any libdw call on a skeleton unit opens the .dwo file that it names. */
static bool has_skeleton_unit(Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	uint8_t type;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, NULL, NULL))
		if (type == DW_UT_skeleton)
			return true;
	return false;
}

/* Decompressing a section rewrites its header, so it is done in a copy of the file. Most captures
 * need none, so the copy is made on first use. */
static Elf *writable_elf(struct code_image *image)
{
	if (!image->copy && image->has_compressed_section) {
		image->copy = xmemdup(image->bytes, image->size);
		image->copy_elf = elf_memory(image->copy, image->size);
	}
	return image->copy ? image->copy_elf : image->elf;
}

Dwarf *code_image_lock_dwarf(struct code_image *image)
{
	image_lock(image);
	if (!image->tried_dwarf && code_image_has_debug_info(image)) {
		image->dwarf =
			dwarf_begin_elf(writable_elf(dwarf_holder(image)), DWARF_C_READ, NULL);
		if (image->dwarf && has_skeleton_unit(image->dwarf))
			dwarf_end(TAKE(image->dwarf));
		image->symbolizer = symbolizer_over(image->dwarf);
	}
	image->tried_dwarf = true;
	if (!image->dwarf)
		image_unlock(image);
	return image->dwarf;
}

void code_image_unlock_dwarf(struct code_image *image)
{
	image_unlock(image);
}

static struct section own_section(struct code_image *image, const char *name)
{
	GElf_Shdr header;

	if (!image || !gelf_getshdr(elf_section_named(image->elf, name), &header))
		return (struct section){ 0 };
	return elf_section(header.sh_flags & SHF_COMPRESSED ? writable_elf(image) : image->elf,
			   name);
}

struct section image_section(struct code_image *image, const char *name)
{
	LOCK_IMAGE(image);
	struct section section = own_section(image->debug, name);

	return section.bytes.size ? section : own_section(image, name);
}

void *image_part(struct code_image *image, struct lazy_part *part, size_t size,
		 void (*init)(void *value, struct code_image *image), void (*deinit)(void *value))
{
	if (part->value)
		return part->value;

	LOCK_IMAGE(image);
	if (!part->value) {
		void *value = xcalloc(1, size);

		if (init)
			init(value, image);
		part->deinit = deinit;
		part->value = value;
	}
	return part->value;
}
