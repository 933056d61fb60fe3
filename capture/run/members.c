#include "capture/run/members.h"

#include <string.h>
#include <unistd.h>

#include "capture/gpu/backend.h"
#include "capture/target/identity.h"
#include "schema/base/map.h"
#include "schema/host/maps.h"

/* A forked worker, such as a data loader's, inherits the device but none of its mappings. */
bool runs_gpu_work(pid_t pid)
{
	CLEANUP(host_maps_deinit) struct host_maps maps = { 0 };

	error_destroy(host_maps_read(pid, &maps));
	return host_maps_use_gpu(&maps);
}

static bool uses_gpu(pid_t pid)
{
	return gpu_backend_opened_by(pid) || runs_gpu_work(pid);
}

static struct identity identity_of(pid_t pid)
{
	struct identity identity = { .rank = UNKNOWN_RANK };

	error_destroy(identity_read(pid, &identity));
	return identity;
}

bool is_main_process(pid_t root, pid_t pid)
{
	if (pid == root || runs_gpu_work(pid))
		return true;

	struct identity own = identity_of(pid), parent = identity_of(own.parent_pid);

	return identity_has_own_rank(&own, &parent);
}

/* The watcher's other children are orphans of the job, which it has adopted. */
static bool is_own_tool(pid_t child)
{
	AUTO_FREE char *program = proc_program(child);
	AUTO_FREE char *own = proc_program(getpid());

	return strcmp(program, own) == 0 || strcmp(program, "shmemanalyze") == 0 ||
	       strcmp(program, "py-spy") == 0;
}

struct pids job_processes(pid_t root)
{
	CLEANUP(pids_deinit) struct pids all = proc_numbers_in("/proc");
	CLEANUP(map_deinit) struct map first_child = { 0 };
	CLEANUP(map_deinit) struct map next_sibling = { 0 };
	struct pids found = { 0 };
	struct proc_status status;

	for (size_t i = all.list.count; i-- > 0;) {
		pid_t pid = all.list.items[i];

		if (!proc_read_status(pid, &status) ||
		    (status.state == 'Z' && !proc_live_thread(pid)) ||
		    (status.parent_pid == getpid() && pid != root && is_own_tool(pid)))
			continue;
		map_put(&next_sibling, (uint64_t)pid,
			map_get(&first_child, (uint64_t)status.parent_pid));
		map_put(&first_child, (uint64_t)status.parent_pid, (uint64_t)pid);
	}
	for (size_t done = 0; done <= found.list.count; done++) {
		pid_t parent = done ? found.list.items[done - 1] : getpid();

		for (uint64_t child = map_get(&first_child, (uint64_t)parent); child;
		     child = map_get(&next_sibling, child))
			vec_push(&found.list, (pid_t)child);
	}
	return found;
}

struct pids job_members(pid_t root)
{
	CLEANUP(pids_deinit) struct pids all = job_processes(root);
	CLEANUP(map_deinit) struct map gpu_ranks = { 0 };
	struct pids members = { 0 }, others = { 0 };

	vec_each(pid, &all.list) {
		bool has_gpu = uses_gpu(*pid);

		vec_push(has_gpu ? &members.list : &others.list, *pid);
		if (has_gpu)
			map_put(&gpu_ranks, (uint64_t)identity_of(*pid).rank, true);
	}
	vec_each(pid, &others.list) {
		int64_t rank = identity_of(*pid).rank;

		if (rank != UNKNOWN_RANK && !map_get(&gpu_ranks, (uint64_t)rank))
			vec_push(&members.list, *pid);
	}
	if (!members.list.count)
		return others;
	pids_deinit(&others);
	return members;
}
