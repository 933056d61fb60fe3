#include "capture/memory/live.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "capture/target/obstacle.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { STAGED_READ_BYTES = 4 * PAGE_BYTES, STAGING_NAP_US = 200, STAGING_NAPS = 5000 };

static bool is_listed(const struct map *ends, const struct mapping *mapping)
{
	return map_get(ends, mapping->start) >= mapping->end;
}

enum owner live_mapping_owner(const struct live_memory *live, const struct mapping *mapping)
{
	if (mapping->kind == MAPPING_GPU)
		return OWNER_GPU;
	if (!mapping_is_readable(mapping) || is_listed(&live->devices, mapping))
		return OWNER_NONE;
	return mapping->is_shared ? OWNER_SHARED : OWNER_HOST;
}

enum owner live_owner_at(const struct live_memory *live, uint64_t address)
{
	const struct mapping *mapping = host_maps_find(&live->maps, address);
	enum owner owner = mapping ? live_mapping_owner(live, mapping) : OWNER_NONE;

	return owner != OWNER_NONE && range_holds(live->symmetric_heap, address) ? OWNER_GPU :
										   owner;
}

void live_clip(const struct live_memory *live, struct address_range range, enum owner least,
	       struct ranges *parts)
{
	const struct mapping *holder = host_maps_find(&live->maps, range.start);
	size_t first = holder ? (size_t)(holder - live->maps.list.items) : 0;

	for (size_t i = first; i < live->maps.list.count; i++) {
		const struct mapping *mapping = &live->maps.list.items[i];
		struct address_range whole = { mapping->start, mapping->end - mapping->start };

		if (mapping->start >= range_end(range))
			break;
		if (mapping->end > range.start && live_mapping_owner(live, mapping) >= least)
			ranges_add(parts, range_overlap(range, whole));
	}
}

void live_memory_allow_staging(struct live_memory *live, const char *lock_file)
{
	close_at(&live->staging_lock);
	live->staging_lock = open(lock_file, O_RDONLY | O_CLOEXEC);
}

/* Gives up after a second or so, since the holder may have been stopped. */
static bool lock_staging(struct live_memory *live)
{
	pthread_mutex_lock(&live->staging_mutex);
	for (unsigned naps = 0; live->staging_lock >= 0; naps++) {
		if (flock(live->staging_lock, LOCK_EX | LOCK_NB) == 0)
			return true;
		if (naps == STAGING_NAPS)
			close_at(&live->staging_lock);
		usleep(STAGING_NAP_US);
	}
	pthread_mutex_unlock(&live->staging_mutex);
	return false;
}

static void unlock_staging(struct live_memory *live)
{
	flock(live->staging_lock, LOCK_UN);
	pthread_mutex_unlock(&live->staging_mutex);
}

static size_t read_in_pieces(struct live_memory *live, uint64_t address, uint8_t *out, size_t size,
			     size_t piece)
{
	size_t done = 0;

	for (ssize_t got = (ssize_t)piece; done < size && got == (ssize_t)piece;) {
		got = TEMP_FAILURE_RETRY(
			pread(live->fd, out + done, piece, (off_t)(address + done)));
		if (got == 0)
			live->has_gone = true;
		done += (size_t)MAX(got, 0);
	}
	return align_down(done, PAGE_BYTES);
}

/* ADDRESS and SIZE are multiples of the page size. */
static size_t read_pages(struct live_memory *live, uint64_t address, void *out, size_t size)
{
	const struct mapping *mapping = host_maps_find(&live->maps, address);

	if (!mapping || live_mapping_owner(live, mapping) == OWNER_NONE)
		return 0;
	size = MIN(size, mapping->end - address);
	if (mapping->kind != MAPPING_GPU)
		return read_in_pieces(live, address, out, size, size);
	if (size < STAGED_READ_BYTES || !lock_staging(live))
		return read_in_pieces(live, address, out, size, PAGE_BYTES / 2);
	size = read_in_pieces(live, address, out, size, size);
	unlock_staging(live);
	return size;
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

static struct error *open_address_space(struct live_memory *live)
{
	pid_t tid = proc_live_thread(live->pid);
	AUTO_FREE char *path = xasprintf("/proc/%d/mem", tid);

	close_at(&live->fd);
	live->has_gone = false;
	live->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (live->fd < 0)
		return errno == EACCES || errno == EPERM || proc_has_exited(tid) ?
			       obstacle_find(tid) :
			       error_errno("%s", path);
	host_maps_deinit(&live->maps);
	live->maps = (struct host_maps){ 0 };
	return host_maps_read(live->pid, &live->maps);
}

struct error *live_memory_refresh(struct live_memory *live)
{
	for (unsigned tries = 1;; tries++) {
		struct error *error = open_address_space(live);

		if (!error || tries == REFUSAL_LIMIT || !proc_live_thread(live->pid))
			return error;
		error_destroy(error);
		usleep(RETRY_NAP_US);
	}
}

struct error *live_memory_open(pid_t pid, struct live_memory *live)
{
	*live = (struct live_memory){ .memory = { live_read },
				      .pid = pid,
				      .fd = -1,
				      .staging_lock = -1,
				      .staging_mutex = PTHREAD_MUTEX_INITIALIZER };
	return live_memory_refresh(live);
}

void live_memory_find_devices(struct live_memory *live)
{
	AUTO_FREE char *text = proc_read(proc_live_thread(live->pid), "smaps", NULL);
	uint64_t start = 0, end = 0;

	for (char *rest = text; rest;) {
		char *line = strsep(&rest, "\n"), *after;
		uint64_t number = strtoull(line, &after, 16);

		if (*after == '-') {
			start = number;
			end = strtoull(after + 1, NULL, 16);
		} else if (end && text_starts_with(line, "VmFlags:") &&
			   (strstr(line, " io") || strstr(line, " pf"))) {
			map_put(&live->devices, start, end);
		}
	}
}

void live_memory_close(struct live_memory *live)
{
	if (live->memory.read) {
		close_at(&live->fd);
		close_at(&live->staging_lock);
	}
	host_maps_deinit(&live->maps);
	map_deinit(&live->devices);
	*live = (struct live_memory){ 0 };
}
