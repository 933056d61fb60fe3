/* The ELF structure of a core. libelf needs the whole file at hand, and refuses cut ones. */
#include "analyze/dump/elf_core.h"

#include <elf.h>
#include <inttypes.h>

#include "schema/base/bits.h"
#include "schema/base/elf_note.h"
#include "schema/gpu/machines.h"

struct core_parser {
	struct dump *dump;
	struct core_cache *cache;
	struct dump_header *header;
	uint64_t note_bytes, load_bytes;
	bool lost_notes;
};

static bool read_exactly(struct core_cache *cache, uint64_t offset, void *out, size_t size)
{
	return core_cache_read(cache, offset, out, size) == size;
}

static struct error *lost_headers(void)
{
	return error_new("it is cut short or damaged in its headers, so none of it can be read");
}

static struct error *read_file_header(struct core_cache *cache, Elf64_Ehdr *elf, uint64_t *count)
{
	size_t got = core_cache_read(cache, 0, elf, sizeof(*elf));
	Elf64_Shdr section;

	if (memcmp(elf, ELFMAG, MIN(got, SELFMAG)) != 0)
		return error_new("not a dump or a core");
	if (got < sizeof(*elf))
		return lost_headers();
	if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("not a 64-bit little-endian core");
	if (elf->e_type != ET_CORE)
		return error_new("an ELF file, but not a core");
	if (elf->e_phnum && elf->e_phentsize != sizeof(Elf64_Phdr))
		return lost_headers();
	*count = elf->e_phnum;
	if (*count == PN_XNUM) {
		if (!read_exactly(cache, elf->e_shoff, &section, sizeof(section)))
			return lost_headers();
		*count = section.sh_info;
	}
	return NULL;
}

/* False at damage. */
static bool parse_note(struct cursor *cursor, struct dump_note *note)
{
	struct elf_note raw;

	if (!elf_note_next(cursor, 4, &raw))
		return false;
	*note = (struct dump_note){ cursor_string(&raw.owner), raw.type, raw.data.data,
				    raw.data.size };
	return true;
}

static struct error *read_own_header(struct core_parser *parser, const struct dump_note *note)
{
	struct cursor cursor = cursor_over(note->data, note->size);
	uint32_t version = cursor_u32(&cursor);

	if (version > DUMP_FORMAT_VERSION)
		return error_new("it has dump format %u, and this version reads up to %d; "
				 "use a newer shmemanalyze",
				 version, DUMP_FORMAT_VERSION);
	if (!version || note->size < DUMP_SHORTEST_HEADER)
		return lost_headers();
	memcpy(parser->header, note->data, MIN(note->size, sizeof(*parser->header)));
	return NULL;
}

static struct error *parse_notes(struct core_parser *parser, struct cursor cursor)
{
	struct dump_note note;

	while (cursor_left(&cursor) >= sizeof(Elf64_Nhdr)) {
		if (parser->dump->notes.count == DUMP_NOTE_COUNT_LIMIT)
			return error_new("it has more notes than the limit of %d",
					 DUMP_NOTE_COUNT_LIMIT);
		if (!parse_note(&cursor, &note)) {
			parser->lost_notes = true;
			break;
		}
		if (!note.type && !*note.owner)
			continue;
		if (note.type == DUMP_NOTE_HEADER && strcmp(note.owner, DUMP_NOTE_OWNER) == 0)
			TRY(read_own_header(parser, &note));
		vec_push(&parser->dump->notes, note);
	}
	return NULL;
}

/* SIZE is the part that the file holds. */
static struct error *read_notes(struct core_parser *parser, const Elf64_Phdr *segment,
				uint64_t size)
{
	if (parser->header->version && segment->p_offset >= parser->header->notes_end)
		return NULL;
	if (size > DUMP_NOTE_BYTES_LIMIT - parser->note_bytes ||
	    !core_file_justifies(parser->cache->file, parser->note_bytes + size))
		return error_new("its notes are larger than the limit");
	/* Count at least a frame for each segment, since reading it may decompress one. */
	parser->note_bytes = MIN(parser->note_bytes + MAX(size, FRAME_SIZE), DUMP_NOTE_BYTES_LIMIT);

	void *bytes = *vec_push(&parser->dump->buffers, xmalloc(size));

	size = core_cache_read(parser->cache, segment->p_offset, bytes, size);
	parser->lost_notes |= size < segment->p_filesz;
	return parse_notes(parser, cursor_over(bytes, size));
}

static struct error *add_segment(struct core_parser *parser, const Elf64_Phdr *segment)
{
	struct core_file *file = parser->cache->file;
	uint64_t left = file->core_size - MIN(segment->p_offset, file->core_size);
	uint64_t size = MIN(segment->p_filesz, left);
	bool is_from_runtime = machine_is_gpu(parser->dump->machine);
	/* The GPU runtime writes section flags here. */
	uint32_t flags = is_from_runtime ? PF_R | PF_W : segment->p_flags & (PF_R | PF_W | PF_X);

	if (size < segment->p_filesz || (is_from_runtime && segment->p_type == PT_NULL))
		core_file_add_damage(file, "it is cut short%s",
				     is_from_runtime ? ", perhaps by the limit on core size" : "");
	if (segment->p_type == PT_NOTE)
		return read_notes(parser, segment, size);
	if (segment->p_type != PT_LOAD || !size)
		return NULL;
	/* With overlapping segments, a small file could describe any amount of memory. */
	parser->load_bytes += size;
	if (parser->load_bytes > file->core_size)
		return error_new("its segments claim more bytes than it has");

	struct dump_segments *list = segment->p_flags & DUMP_SEGMENT_PADDING ?
					     &parser->dump->padding :
					     &parser->dump->segments;

	vec_push(list, { segment->p_vaddr, size, segment->p_offset, flags, 0 });
	return NULL;
}

static struct error *read_segments(struct core_parser *parser, uint64_t offset, uint64_t count)
{
	struct core_cache *cache = parser->cache;

	if (count > DUMP_SEGMENT_LIMIT ||
	    !core_file_justifies(cache->file, count * sizeof(Elf64_Phdr)))
		return error_new("it claims %" PRIu64 " segments, which is past the limit", count);
	for (uint64_t i = 0; i < count; i++) {
		Elf64_Phdr segment;

		if (!read_exactly(cache, offset + i * sizeof(segment), &segment, sizeof(segment)))
			return lost_headers();
		TRY(add_segment(parser, &segment));
	}
	/* Without the header note, unreadable pages could not be told from real zeros. */
	if (parser->lost_notes && !parser->dump->notes.count)
		return lost_headers();
	if (parser->lost_notes)
		core_file_add_damage(cache->file, "some of its notes are lost");
	segments_flatten(&parser->dump->segments);
	return NULL;
}

struct error *elf_core_read(struct dump *dump, struct core_cache *cache)
{
	struct core_parser parser = { .dump = dump, .cache = cache, .header = &dump->header };
	Elf64_Ehdr elf;
	uint64_t count = 0;

	TRY(read_file_header(cache, &elf, &count));
	dump->machine = elf.e_machine;
	if (!count && machine_is_gpu(dump->machine))
		vec_push(&dump->segments,
			 { DUMP_SECTIONS_ADDRESS, cache->file->core_size, 0, PF_R, 0 });
	return read_segments(&parser, elf.e_phoff, count);
}

struct error *elf_core_read_earlier_look(struct dump *dump, struct core_cache *cache,
					 const struct dump_header *header)
{
	struct dump_header unused = { 0 };
	struct core_parser parser = { .dump = dump, .cache = cache, .header = &unused };

	return read_segments(&parser, header->earlier_look_offset, header->earlier_look_headers);
}
