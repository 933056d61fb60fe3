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
	/* `read_running` fills these instead. The core is in the vendor's own format. */
	void *core;
	size_t core_size;
	uint64_t wave_count, pause_ns;
	int64_t pe; /* or -1 */
};

struct gpu_backend {
	const char *device_file; /* which a process that uses such a GPU has open */
	/* The runtime's list of code objects, by which symbols are loaded before the pause. May be
	 * NULL. */
	const char *runtime_library, *code_list_symbol;
	void (*decode_code_list)(uint64_t address, struct memory *memory, struct gpu_state *state);

	/* Sets SESSION even if it fails. */
	struct error *(*open)(pid_t pid, struct gpu_session **session);
	/* Whether the driver knows the process, as it does not a forked child. Changes nothing. */
	struct error *(*probe)(struct gpu_session *session, const struct host_maps *maps,
			       bool *has_context);
	void (*close)(struct gpu_session *session);

	/* A backend has either this pair, which the tracer of the main thread calls in the pause.
	 * The first stops the waves and decodes their state. The code is ENODATA if the runtime has
	 * not started, and EAGAIN if another process's session holds the GPU. */
	struct error *(*suspend)(struct gpu_session *session, struct live_memory *live,
				 struct memory *memory, struct gpu_state *state);
	/* Undoes `suspend`, however far that got. */
	struct error *(*resume)(struct gpu_session *session);
	/* Or it has this, if its driver needs the process's threads to run. The code is ECANCELED
	 * if it would have had to attach, and WHY_NOT_ATTACH then ends the message. There may be a
	 * core despite an error. */
	struct error *(*read_running)(struct gpu_session *session, const struct host_maps *maps,
				      const char *why_not_attach);

	/* The rest may be NULL. These two come before and after a job that `run` watches. */
	void (*expect_faults)(void);
	void (*forget_faults)(void);
	/* As stall_watch_check(). */
	struct error *(*check_stall)(struct stall_watch *watch, struct live_memory *live,
				     uint64_t limit_ns);
};

/* For each backend. */
void gpu_backends_expect_faults(void);
void gpu_backends_forget_faults(void);

/* The backend whose device PID has open, or NULL. */
const struct gpu_backend *gpu_backend_opened_by(pid_t pid);
/* The same, or else the one whose buffers it has mapped. */
const struct gpu_backend *gpu_backend_used_by(const struct live_memory *live);
