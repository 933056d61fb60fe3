#include "analyze/dump/core_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/search.h"

enum { FREE_ALLOCATION = 64 << 20, ALLOCATION_RATIO = 256, ZSTD_HEADER_SIZE = 18 };

struct error *open_regular_file(const char *path, int *fd, struct stat *status)
{
	/* Opening a device can have side effects, so stat first, and again in case of a race. */
	if (stat(path, status))
		return error_errno("cannot open it");
	if (S_ISREG(status->st_mode)) {
		*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (*fd < 0 || fstat(*fd, status))
			return error_errno("cannot open it");
	}
	return S_ISREG(status->st_mode) ? NULL : error_new("not a regular file");
}

bool core_file_read_stored(struct core_file *file, int fd, uint64_t offset, void *out, size_t size)
{
	if (offset > file->stored_size || size > file->stored_size - offset)
		return false;
	if (!file->path) {
		memcpy(out, file->bytes + offset, size);
		return true;
	}
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));

		if (got > 0) {
			done += (size_t)got;
		} else if (!got || errno != EINTR) {
			int none = 0;

			atomic_compare_exchange_strong(&file->read_errno, &none,
						       got ? errno : ENODATA);
			return false;
		}
	}
	return true;
}

static void add_frame(struct core_file *file, uint64_t *stored_at, struct seek_entry entry)
{
	vec_push(&file->frames, { file->core_size, *stored_at, entry.size, entry.stored_size });
	file->core_size += entry.size;
	*stored_at += entry.stored_size;
}

/* TAIL is all that follows the frames that hold the core. */
static bool use_seek_table(struct core_file *file, const uint8_t *tail, size_t size, size_t count)
{
	struct total_frame total;
	struct skippable_header header;
	struct seek_entry entry;
	uint64_t stored_at = 0;
	const uint8_t *entries = tail + sizeof(total) + sizeof(header);

	memcpy(&total, tail, sizeof(total));
	memcpy(&header, tail + sizeof(total), sizeof(header));
	if (total.header.magic != TOTAL_FRAME_MAGIC || total.header.size != sizeof(uint64_t) ||
	    header.magic != SEEK_FRAME_MAGIC || header.size != size - (size_t)(entries - tail))
		return false;
	for (size_t i = 0; i < count; i++) {
		memcpy(&entry, entries + i * sizeof(entry), sizeof(entry));
		if (!entry.size || entry.size > FRAME_SIZE || entry.stored_size > STORED_FRAME_SIZE)
			break;
		add_frame(file, &stored_at, entry);
	}
	return file->frames.count + 1 == count && !entry.size &&
	       entry.stored_size == sizeof(total) && stored_at == file->stored_size - size &&
	       file->core_size == total.core_size;
}

static bool read_seek_table(struct core_file *file, int fd)
{
	struct seek_footer footer;

	if (!core_file_read_stored(file, fd, file->stored_size - sizeof(footer), &footer,
				   sizeof(footer)) ||
	    footer.magic != SEEK_FOOTER_MAGIC || footer.descriptor || !footer.entry_count ||
	    footer.entry_count > FRAME_COUNT_LIMIT)
		return false;

	size_t size = sizeof(struct total_frame) + sizeof(struct skippable_header) +
		      footer.entry_count * sizeof(struct seek_entry) + sizeof(footer);

	if (size > file->stored_size)
		return false;

	AUTO_FREE uint8_t *tail = xmalloc(size);

	if (core_file_read_stored(file, fd, file->stored_size - size, tail, size) &&
	    use_seek_table(file, tail, size, footer.entry_count))
		return true;
	file->frames.count = file->core_size = 0;
	return false;
}

/* Lists the whole frames at the start of WINDOW, which was read from STORED_AT. */
static void scan_window(struct core_file *file, const uint8_t *window, size_t size,
			uint64_t *stored_at)
{
	for (size_t at = 0, stored; file->frames.count < FRAME_COUNT_LIMIT; at += stored) {
		unsigned long long content = ZSTD_getFrameContentSize(window + at, size - at);

		stored = ZSTD_findFrameCompressedSize(window + at, size - at);
		if (!content || content > FRAME_SIZE || stored > STORED_FRAME_SIZE)
			return;
		add_frame(file, stored_at,
			  (struct seek_entry){ (uint32_t)stored, (uint32_t)content });
	}
}

static void scan_frames(struct core_file *file, int fd)
{
	enum { WINDOW_SIZE = 8 * STORED_FRAME_SIZE };
	AUTO_FREE uint8_t *window = xmalloc(MIN(WINDOW_SIZE, file->stored_size));
	uint64_t stored_at = 0, before;

	do {
		size_t size = MIN(WINDOW_SIZE, file->stored_size - stored_at);

		before = stored_at;
		if (core_file_read_stored(file, fd, stored_at, window, size))
			scan_window(file, window, size, &stored_at);
	} while (stored_at != before);
	core_file_add_damage(file, "it is cut short or damaged after byte %" PRIu64, stored_at);
}

static struct error *find_contents(struct core_file *file, int fd)
{
	static atomic_uint_fast64_t last_serial;
	uint8_t start[ZSTD_HEADER_SIZE];
	size_t size = MIN(sizeof(start), file->stored_size);

	file->serial = ++last_serial;
	file->file_size = file->stored_size;
	if (!size)
		return error_new("the file is empty");
	if (!core_file_read_stored(file, fd, 0, start, size))
		return error_errno("cannot read it");

	unsigned long long first_frame = ZSTD_getFrameContentSize(start, size);

	if (first_frame == ZSTD_CONTENTSIZE_ERROR)
		file->core_size = file->plain_size = file->stored_size;
	else if (first_frame != FIRST_FRAME_SIZE)
		TRY(core_file_unpack(file, fd));
	else if (!read_seek_table(file, fd))
		scan_frames(file, fd);
	file->frame_states = xcalloc(file->frames.count, sizeof(*file->frame_states));
	core_file_verify_only(file, 0, UINT64_MAX);
	return NULL;
}

struct error *core_file_open(const char *path, struct core_file **file)
{
	CLEANUP(core_file_close_at) struct core_file *opened = xcalloc(1, sizeof(*opened));
	AUTO_CLOSE int fd = -1;

	TRY(open_regular_file(path, &fd, &opened->status));
	opened->path = xstrdup(path);
	opened->stored_size = (uint64_t)opened->status.st_size;
	TRY(find_contents(opened, fd));
	*file = TAKE(opened);
	return NULL;
}

struct error *core_file_open_bytes(const void *data, size_t size, struct core_file **file)
{
	CLEANUP(core_file_close_at) struct core_file *opened = xcalloc(1, sizeof(*opened));

	opened->bytes = data;
	opened->stored_size = size;
	TRY(find_contents(opened, -1));
	*file = TAKE(opened);
	return NULL;
}

void core_file_close(struct core_file *file)
{
	if (!file)
		return;
	free(file->path);
	free(file->owned_bytes);
	free(file->frames.items);
	free(file->frame_states);
	free(file->damage);
	free(file);
}

const struct frame *core_file_find_frame(const struct core_file *file, uint64_t offset)
{
	const struct frame *frame = vec_floor(&file->frames, offset, offset);

	return frame && offset - frame->offset < frame->size ? frame : NULL;
}

void core_file_verify_only(struct core_file *file, uint64_t start, uint64_t end)
{
	const struct frame *frames = file->frames.items;
	/* core_file_unpack() has already verified the frames that it made. */
	size_t count = file->plain_size ? 0 : file->frames.count;

	file->next_to_verify = partition_point(i, count, frames[i].offset < start);
	file->end_to_verify = partition_point(i, count, frames[i].offset < end);
}

bool core_file_justifies(const struct core_file *file, uint64_t size)
{
	return size <= FREE_ALLOCATION || size / ALLOCATION_RATIO <= file->file_size;
}

void core_file_add_damage(struct core_file *file, const char *format, ...)
{
	va_list arguments;

	if (file->damage)
		return;
	va_start(arguments, format);
	file->damage = xvasprintf(format, arguments);
	va_end(arguments);
}

char *core_file_damage(const struct core_file *file)
{
	size_t damaged = 0;

	if (file->read_errno)
		return xasprintf("reading it failed: %s",
				 file->read_errno == ESTALE || file->read_errno == ENODATA ?
					 "it changed while it was open" :
					 strerror(file->read_errno));
	for (size_t i = 0; i < file->frames.count; i++)
		damaged += file->frame_states[i] == FRAME_DAMAGED;
	if (!damaged)
		return file->damage ? xstrdup(file->damage) : NULL;
	return xasprintf("%zu of its %zu compressed frames %s damaged%s%s", damaged,
			 file->frames.count, damaged == 1 ? "is" : "are", file->damage ? "; " : "",
			 file->damage ?: "");
}
