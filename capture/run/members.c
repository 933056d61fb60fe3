#include "capture/run/members.h"

#include "capture/target/identity.h"
#include "schema/amdgpu/kfd.h"
#include "schema/base/map.h"
#include "schema/host/maps.h"
#include "schema/host/proc.h"

/* A forked worker, such as a data loader's, inherits the device but none of its mappings. */
static bool runs_gpu_work(pid_t pid)
{
	CLEANUP(host_maps_deinit) struct host_maps maps = { 0 };

	error_destroy(host_maps_read(pid, &maps));
	return host_maps_use_gpu(&maps);
}

static bool uses_gpu(pid_t pid)
{
	return proc_has_open(proc_live_thread(pid), KFD_DEVICE_PATH) || runs_gpu_work(pid);
}

static struct identity identity_of(pid_t pid)
{
	struct identity identity = { .rank = UNKNOWN_RANK };

	error_destroy(identity_read(pid, &identity));
	return identity;
}

bool is_principal(const struct tracees *tracees, pid_t pid)
{
	if (pid == tracees->root || runs_gpu_work(pid))
		return true;

	struct identity own = identity_of(pid), parent = identity_of(own.parent_pid);

	return identity_has_own_rank(&own, &parent);
}

struct process_list job_members(const struct tracees *tracees)
{
	CLEANUP(map_deinit) struct map gpu_ranks = { 0 };
	struct process_list members = { 0 }, others = { 0 };

	vec_each(process, &tracees->processes) {
		bool has_gpu = uses_gpu((*process)->pid);

		vec_push(has_gpu ? &members.list : &others.list, *process);
		if (has_gpu)
			map_put(&gpu_ranks, (uint64_t)identity_of((*process)->pid).rank, true);
	}
	vec_each(process, &others.list) {
		int64_t rank = identity_of((*process)->pid).rank;

		if (rank != UNKNOWN_RANK && !map_get(&gpu_ranks, (uint64_t)rank))
			vec_push(&members.list, *process);
	}
	if (!members.list.count)
		return others;
	free(others.list.items);
	return members;
}
