#include "analyze/dump/reader.h"

#include <elf.h>

#include "analyze/dump/elf_core.h"
#include "schema/gpu/machines.h"

/* In the kernel's 64-bit notes. */
enum { PRPSINFO_PID = 24, PRSTATUS_PID = 32 };

bool dump_has_magic(const void *start, size_t size)
{
	struct cursor cursor = cursor_over(start, size);
	uint32_t magic = cursor_u32(&cursor);

	return !cursor.failed &&
	       (memcmp(start, ELFMAG, SELFMAG) == 0 || magic == ZSTD_MAGICNUMBER ||
		(magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START);
}

/* Takes FILE. */
static struct error *read_dump(const char *name, struct core_file *file, struct dump **dump)
{
	CLEANUP(dump_close_at) struct dump *opened = xcalloc(1, sizeof(*opened));
	CLEANUP(core_cache_deinit) struct core_cache cache = { 0 };

	opened->name = xstrdup(name);
	opened->files[0] = file;
	opened->file_size = file->file_size;
	core_cache_use(&cache, file);
	TRY(elf_core_read(opened, &cache));
	if (opened->header.version)
		own_notes_read(opened, &cache);
	if (opened->header.earlier_look_offset)
		core_file_verify_only(file, 0, opened->header.earlier_look_offset);
	*dump = TAKE(opened);
	return NULL;
}

struct error *dump_open(const char *path, struct dump **dump)
{
	struct core_file *file;

	return error_wrap(core_file_open(path, &file) ?: read_dump(path, file, dump), "%s", path);
}

struct error *dump_borrow_bytes(const char *name, const void *data, size_t size, struct dump **dump)
{
	struct core_file *file;

	return error_wrap(core_file_open_bytes(data, size, &file) ?: read_dump(name, file, dump),
			  "%s", name);
}

struct error *dump_turn_to_earlier_look(struct dump *dump)
{
	CLEANUP(core_cache_deinit) struct core_cache cache = { 0 };
	const struct dump_header later = dump->header;

	dump->header = (struct dump_header){ .version = later.version };
	dump->notes.count = dump->segments.count = dump->padding.count = dump->images.count = 0;
	core_file_verify_only(dump->files[0], later.earlier_look_offset, UINT64_MAX);
	core_cache_use(&cache, dump->files[0]);
	TRY(error_wrap(elf_core_read_earlier_look(dump, &cache, &later), "%s: its earlier look",
		       dump->name));
	own_notes_read(dump, &cache);
	return NULL;
}

struct error *dump_join(struct dump *host, struct dump *gpu)
{
	CLEANUP(dump_close_at) struct dump *taken = gpu;

	if (!machine_is_gpu(taken->machine))
		return error_new("%s: not a GPU-only core", taken->name);
	if (machine_is_gpu(host->machine) || host->files[1])
		return error_new("%s: not a host core that lacks its GPU half", host->name);
	host->files[1] = TAKE(taken->files[0]);
	host->file_size += taken->file_size;
	vec_each(note, &taken->notes)
		vec_push(&host->notes, *note);
	vec_each(buffer, &taken->buffers)
		vec_push(&host->buffers, TAKE(*buffer));
	vec_each(segment, &taken->segments)
		vec_push(&host->segments, *segment)->layer = 1;
	segments_flatten(&host->segments);
	return NULL;
}

void dump_close(struct dump *dump)
{
	if (!dump)
		return;
	for (size_t i = 0; i < DUMP_FILE_LIMIT; i++)
		core_file_close(dump->files[i]);
	vec_free_all(&dump->buffers);
	free(dump->notes.items);
	free(dump->segments.items);
	free(dump->padding.items);
	free(dump->images.items);
	free(dump->name);
	free(dump);
}

const struct dump_note *dump_find_note(const struct dump *dump, const char *owner, uint32_t type)
{
	return vec_find(note, &dump->notes, note->type == type && strcmp(note->owner, owner) == 0);
}

const struct dump_image *dump_find_image(const struct dump *dump, const char *uri)
{
	return dump->images.count ?
		       bsearch(&(struct dump_image){ .uri = uri }, dump->images.items,
			       dump->images.count, sizeof(struct dump_image), compare_image_uris) :
		       NULL;
}

static uint32_t word_in_note(const struct dump *dump, uint32_t type, size_t offset)
{
	const struct dump_note *note = dump_find_note(dump, "CORE", type);
	struct cursor cursor = note ? cursor_over(note->data, note->size) : cursor_over(NULL, 0);

	cursor_seek(&cursor, offset);
	return cursor_u32(&cursor);
}

uint32_t dump_host_pid(const struct dump *dump)
{
	return word_in_note(dump, NT_PRPSINFO, PRPSINFO_PID) ?:
		       word_in_note(dump, NT_PRSTATUS, PRSTATUS_PID);
}

bool dump_justifies(const struct dump *dump, uint64_t size)
{
	return core_file_justifies(dump->files[0], size) ||
	       (dump->files[1] && core_file_justifies(dump->files[1], size));
}

char *dump_damage(const struct dump *dump)
{
	AUTO_FREE char *host = core_file_damage(dump->files[0]);
	AUTO_FREE char *gpu = dump->files[1] ? core_file_damage(dump->files[1]) : NULL;

	return gpu ? xasprintf("%s%sits GPU half: %s", host ?: "", host ? "; " : "", gpu) :
		     TAKE(host);
}
