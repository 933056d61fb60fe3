/* The GPU's part of a snapshot. Whatever goes wrong here is a problem, and the rest goes on. */
#pragma once

#include "capture/gpu/backend.h"
#include "capture/memory/code.h"
#include "capture/snapshot/problems.h"
#include "capture/snapshot/settings.h"

enum gpu_status { GPU_NONE, GPU_CAPTURED, GPU_PARTIAL, GPU_FAILED, GPU_UNREAD };

struct gpu_part {
	enum gpu_status status;
	bool has_device_open;
	bool looks_used;   /* the process has the device open or mapped */
	bool driver_knows; /* whether the process has a context was established */
	bool has_context;
	bool has_read_running;
	const struct gpu_backend *backend; /* NULL unless it looks used */
	struct gpu_session *session;
	struct error *open_error;
	struct gpu_state state;
	struct used_codes code;
};

/* Before the pause. */
void gpu_part_open(struct gpu_part *gpu, const struct live_memory *live);
/* From the tracer of the main thread: asks the driver about the process, and changes nothing. */
MUST_CHECK struct error *gpu_part_probe(struct gpu_part *gpu, const struct live_memory *live);
/* Outside the pause, for a GPU that is read while its process runs. Only the first call acts.
 * WHY_NOT_ATTACH is NULL to allow an attach. */
void gpu_part_read_running(struct gpu_part *gpu, const struct live_memory *live,
			   const char *why_not_attach, const struct problems *problems);
/* In the pause: suspends the queues and decodes their state. */
void gpu_part_suspend(struct gpu_part *gpu, struct copies *copies, const struct problems *problems);
/* Then copies that state, and the memory that the waves need. */
void gpu_part_copy(struct gpu_part *gpu, enum memory_level level, struct copies *copies,
		   const struct problems *problems);
/* Before the process is resumed, whatever has failed. */
MUST_CHECK struct error *gpu_part_resume(struct gpu_part *gpu);
/* Adds the note, the images and the padding. CONTENTS borrows from GPU. */
void gpu_part_list(const struct gpu_part *gpu, struct dump_contents *contents);
/* Accepts all zeros. */
void gpu_part_deinit(struct gpu_part *gpu);

const char *gpu_status_name(enum gpu_status status);
