#include "capture/memory/globals.h"

#include <fcntl.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/host/proc.h"

/* In an entry of /proc/PID/pagemap. */
enum { FILE_PAGE_BIT = 61, SWAPPED_BIT = 62, PRESENT_BIT = 63 };

static bool is_private_copy(uint64_t entry)
{
	return (entry >> PRESENT_BIT & 1 || entry >> SWAPPED_BIT & 1) &&
	       !(entry >> FILE_PAGE_BIT & 1);
}

/* A page whose entry cannot be read counts as written. */
static void add_written_pages(int pagemap, struct address_range range, struct ranges *written)
{
	uint64_t entries[PAGE_BYTES / sizeof(uint64_t)];
	size_t next = 0, count = 0;

	each_page(address, range) {
		if (next >= count) {
			ssize_t got = pread(pagemap, entries, sizeof(entries),
					    (off_t)(address / PAGE_BYTES * sizeof(*entries)));

			count = (size_t)MAX(got, 0) / sizeof(*entries);
			next = 0;
		}
		if (!count || is_private_copy(entries[next++]))
			ranges_add(written, (struct address_range){ address, PAGE_BYTES });
	}
}

void list_changed_globals(const struct live_memory *live, const struct host_modules *modules,
			  struct ranges *changed)
{
	AUTO_CLOSE int pagemap = proc_open(proc_live_thread(live->pid), "pagemap", O_RDONLY);

	vec_each(module, &modules->list) {
		CLEANUP(ranges_deinit) struct ranges written = { 0 };
		struct address_range whole = { module->start, module->end - module->start };

		/* The heap may begin in the last page, so the module's own end bounds it. */
		add_written_pages(pagemap, whole, &written);
		vec_each(range, &written.list)
			live_clip(live, range_overlap(*range, whole), OWNER_HOST, changed);
	}
}
