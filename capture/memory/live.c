#include "capture/memory/live.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "capture/target/obstacle.h"
#include "schema/base/bits.h"

static size_t read_pages(struct live_memory *live, uint64_t address, void *out, size_t size)
{
	const struct mapping *mapping = mappings_find(&live->mappings, address);

	if (!mapping || mapping->kind == MAPPING_OFF_LIMITS)
		return 0;

	size_t inside = MIN(size, range_end(mapping->range) - address);
	ssize_t got = TEMP_FAILURE_RETRY(pread(live->fd, out, inside, (off_t)address));

	if (got == 0)
		live->has_gone = true;
	return got < 0 ? 0 : align_down((size_t)got, PAGE_BYTES);
}

static size_t read_part_of_page(struct live_memory *live, uint64_t address, void *out, size_t size)
{
	uint8_t page[PAGE_BYTES];
	size_t offset = address % PAGE_BYTES;

	if (!read_pages(live, address - offset, page, PAGE_BYTES))
		return 0;
	size = MIN(size, PAGE_BYTES - offset);
	memcpy(out, page + offset, size);
	return size;
}

static size_t live_read(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct live_memory *live = CONTAINER_OF(memory, struct live_memory, memory);
	size_t done = 0;

	for (size_t got = 1; got && done < size; done += got) {
		uint64_t at = address + done;
		size_t whole = at % PAGE_BYTES ? 0 : align_down(size - done, PAGE_BYTES);

		got = whole ? read_pages(live, at, (uint8_t *)out + done, whole) :
			      read_part_of_page(live, at, (uint8_t *)out + done, size - done);
	}
	return done;
}

struct error *live_memory_open(pid_t tid, bool detailed, struct live_memory *live)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct mappings mappings;

	if (fd < 0 && errno != EACCES && errno != EPERM && errno != ENOENT && errno != ESRCH)
		return error_errno("%s", path);
	if (fd < 0)
		return obstacle_find(tid);
	if (!mappings_read(tid, detailed ? "smaps" : "maps", &mappings)) {
		close(fd);
		return obstacle_find(tid);
	}
	*live = (struct live_memory){ { live_read }, tid, fd, mappings, false };
	return NULL;
}

struct error *live_memory_refresh(struct live_memory *live, pid_t tid)
{
	struct live_memory fresh = { 0 };

	TRY(live_memory_open(tid, false, &fresh));
	mappings_inherit(&fresh.mappings, &live->mappings);
	live_memory_close(live);
	*live = fresh;
	return NULL;
}

void live_memory_close(struct live_memory *live)
{
	if (live->memory.read)
		close(live->fd);
	mappings_deinit(&live->mappings);
	live->memory.read = NULL;
}
