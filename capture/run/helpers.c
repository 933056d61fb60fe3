#include "capture/run/helpers.h"

#include <string.h>
#include <unistd.h>

#include "capture/run/members.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"

/* In a second. A helper that only polls or logs stays well below both. */
enum { WORKING_CPU_MS = 100, WORKING_BYTES = 256 << 10 };

struct usage {
	uint64_t cpu_ms, bytes;
	bool is_runnable; /* on a crowded host, a busy helper gets little CPU time */
};

static uint64_t bytes_moved(pid_t pid)
{
	AUTO_FREE char *text = proc_read(pid, "io", NULL);
	const char *const labels[] = { "rchar:", "wchar:" };
	uint64_t bytes = 0;

	for (size_t i = 0; text && i < COUNT_OF(labels); i++) {
		const char *field = strstr(text, labels[i]);

		bytes += field ? strtoull(field + strlen(labels[i]), NULL, 10) : 0;
	}
	return bytes;
}

/* The CPU time of a helper that has ended is counted in its parent. */
static struct usage usage_of_helpers(pid_t root, const struct pids *ranks)
{
	CLEANUP(pids_deinit) struct pids all = job_processes(root);
	CLEANUP(map_deinit) struct map counted = { 0 };
	struct usage usage = { 0 };
	struct proc_stat stat;

	vec_each(pid, &all.list) {
		bool is_rank = pids_hold(ranks, *pid);

		if (!proc_read_stat(*pid, &stat) ||
		    (!is_rank && !map_get(&counted, (uint64_t)stat.parent_pid)))
			continue;
		map_put(&counted, (uint64_t)*pid, true);
		usage.cpu_ms += stat.reaped_cpu_ms;
		if (is_rank)
			continue;

		struct proc_status status;

		usage.cpu_ms += stat.cpu_ms;
		usage.bytes += bytes_moved(*pid);
		usage.is_runnable |= proc_read_status(*pid, &status) && status.state == 'R';
	}
	return usage;
}

bool helpers_are_at_work(pid_t root, const struct pids *ranks)
{
	struct usage before = usage_of_helpers(root, ranks);

	sleep(1);

	struct usage after = usage_of_helpers(root, ranks);

	return (before.is_runnable && after.is_runnable) ||
	       after.cpu_ms >= before.cpu_ms + WORKING_CPU_MS ||
	       after.bytes >= before.bytes + WORKING_BYTES;
}
