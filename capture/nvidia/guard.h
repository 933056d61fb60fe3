/* Reads a process's NVIDIA GPUs, and sees to it that they run on.
 *
 * Two processes do this, and neither ends with shmemcap. The worker loads NVIDIA's library. The
 * guard runs none of that code: it makes the calls that are injected into the target, and ends a
 * worker that takes too long. A GPU stays suspended when its debugger dies, so the guard then
 * starts another worker, which only attaches, resumes and detaches. */
#pragma once

#include "capture/nvidia/attach.h"

struct cuda_capture {
	void *core; /* a CUDA core, which the caller frees */
	size_t size;
	uint32_t wave_count;
	int64_t pe; /* or -1 */
	uint64_t pause_ns;
	char *advice; /* on what was left out; NULL if nothing was */
};

/* It fails unless the target's threads are running. CAPTURE may be filled despite an error. */
MUST_CHECK struct error *cuda_capture(pid_t pid, const struct host_maps *maps,
				      struct cuda_capture *capture);
