/* How a vendor's driver is asked for the GPU state of a live process. capture/vendors lists them.
 */
#pragma once

#include "capture/gpu/stall.h"
#include "capture/memory/live.h"
#include "schema/dump/format.h"
#include "schema/gpu/state.h"

/* Embedded in the vendor's own. */
struct gpu_session {
	/* `suspend` fills these. The note goes into the dump, and leads a reader to the state. */
	struct dump_note note;
	VEC(char *) failures, advice;
};

struct gpu_backend {
	const char *device_file; /* which a process that uses such a GPU has open */
	/* The runtime's list of code objects, by which symbols are loaded before the pause. */
	const char *runtime_library, *code_list_symbol;
	void (*decode_code_list)(uint64_t address, struct memory *memory, struct gpu_state *state);

	/* Sets SESSION even if it fails. The calls after it come from the thread that traces the
	 * process's main thread. */
	struct error *(*open)(pid_t pid, struct gpu_session **session);
	/* Whether the driver knows the process, as it does not a forked child. Changes nothing. */
	struct error *(*probe)(struct gpu_session *session, const struct host_maps *maps,
			       bool *has_context);
	/* Stops the waves and decodes their state. The code is ENODATA if the runtime has not
	 * started, and EAGAIN if another process's session holds the GPU. */
	struct error *(*suspend)(struct gpu_session *session, struct live_memory *live,
				 struct memory *memory, struct gpu_state *state);
	/* Undoes `suspend`, however far that got. */
	struct error *(*resume)(struct gpu_session *session);
	void (*close)(struct gpu_session *session);

	/* As stall_watch_check(). */
	struct error *(*check_stall)(struct stall_watch *watch, struct live_memory *live,
				     uint64_t limit_ns);
};

/* The backend whose device PID has open, or NULL. */
const struct gpu_backend *gpu_backend_opened_by(pid_t pid);
/* The same, or else the one whose buffers it has mapped. */
const struct gpu_backend *gpu_backend_used_by(const struct live_memory *live);
