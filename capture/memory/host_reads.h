/* Replay also tries paths that a wave does not take, where a stale register can lead it into the
 * host's stack or heap. So outside the GPU's memory, only bytes that change its answer are kept. */
#pragma once

#include "capture/memory/copies.h"
#include "schema/replay/replay.h"

/* For one thread. All zeros, but for the view and the GPU, is a new one. */
struct host_reads {
	struct memory memory; /* the view's, less what is hidden */
	struct view *view;
	const struct gpu_state *gpu;
	struct replayer *replayer;
	struct ranges hidden;
	struct map needed; /* sizes, by address */
};

/* READS are those outside the GPU's memory from which replay got RESULT. */
void keep_needed_reads(struct host_reads *trials, const struct wave *wave,
		       const struct replay_result *result, struct ranges *reads);
void host_reads_deinit(struct host_reads *trials);
