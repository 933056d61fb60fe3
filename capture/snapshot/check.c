#include "capture/snapshot/check.h"

#include "capture/snapshot/gpu_part.h"

struct error *capture_check(pid_t pid, struct snapshot_summary *summary)
{
	CLEANUP(live_memory_close) struct live_memory live = { 0 };
	CLEANUP(gpu_part_deinit) struct gpu_part gpu = { 0 };
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	const struct problems problems = { &facts, summary };
	struct attachment attachment = attachment_to(pid);

	TRY(live_memory_open(pid, &live));
	gpu_part_open(&gpu, &live);
	TRY(attachment_seize_main_thread(&attachment));
	problem_fail(&problems, "gpu", gpu_part_probe(&gpu, &live));
	attachment.tracer.resume(&attachment.tracer);
	return NULL;
}
