#include "capture/gpu/backend.h"

struct error *stall_watch_check(struct stall_watch *watch, pid_t pid, uint64_t limit_ns)
{
	CLEANUP(live_memory_close) struct live_memory live = { 0 };
	CLEANUP(error_destroy_at) struct error *gone = live_memory_open(pid, &live);
	const struct gpu_backend *backend = gone ? NULL : gpu_backend_used_by(&live);

	return backend && backend->check_stall ? backend->check_stall(watch, &live, limit_ns) :
						 NULL;
}

void stall_watch_reset(struct stall_watch *watch)
{
	free(watch->queues.items);
	*watch = (struct stall_watch){ 0 };
}

bool gpu_queues_hold_work(pid_t pid)
{
	CLEANUP(stall_watch_reset) struct stall_watch watch = { 0 };

	error_destroy(stall_watch_check(&watch, pid, 0));
	return watch.stuck_since_ns;
}
