#include "capture/snapshot/check.h"

#include <sys/ptrace.h>

#include "capture/snapshot/gpu_part.h"
#include "capture/target/obstacle.h"

struct error *capture_check(pid_t pid, bool is_watched, struct snapshot_summary *summary)
{
	CLEANUP(live_memory_close) struct live_memory live = { 0 };
	CLEANUP(gpu_part_deinit) struct gpu_part gpu = { 0 };
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	const struct problems problems = { &facts, summary };
	pid_t tid = proc_live_thread(pid);

	/* Only the watcher may have the right to read it, or ask the driver. */
	if (is_watched)
		return NULL;
	TRY(live_memory_open(pid, &live));
	gpu_part_open(&gpu, &live);
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
		return obstacle_find(tid);
	problem_fail(&problems, "gpu", gpu_part_probe(&gpu, &live));
	return NULL;
}
