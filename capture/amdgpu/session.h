/* A debug session with AMD's compute driver. Every call after driver_open must come from the thread
 * that traces the process's main thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "schema/amdgpu/note.h"
#include "schema/host/maps.h"

/* The job's own call, by which its runtime tells the driver that it starts or ends. */
#define KFD_IOCTL_RUNTIME 0xc0104b25UL

struct driver {
	pid_t pid;
	int fd, notifier[2];
	bool is_open, in_session;
	struct gpu_note note;
	VEC(uint32_t) suspended;
	VEC(char *) problems; /* queues that would not suspend */
};

/* Opens the device and checks its version and settings. Call driver_close even if this fails. */
MUST_CHECK struct error *driver_open(pid_t pid, struct driver *driver);
/* Accepts all zeros. */
void driver_close(struct driver *driver);

/* Asks whether a session could begin, and changes nothing. */
MUST_CHECK struct error *driver_probe(struct driver *driver, const struct host_maps *maps,
				      bool *has_context);

/* Only after a probe has found a context. Fills the note's runtime and devices. The code is
 * EAGAIN if another process's session holds the GPU, and ENODATA if the runtime has not started. */
MUST_CHECK struct error *driver_begin(struct driver *driver);
/* Fills the note's queues, and disturbs none of them. */
MUST_CHECK struct error *driver_list_queues(struct driver *driver);
/* Has the waves saved, and leaves in the note only the queues whose waves were. */
MUST_CHECK struct error *driver_suspend(struct driver *driver);
/* Resumes the queues and ends the session, if there is one. */
struct error *driver_end(struct driver *driver);

/* A runtime that starts or ends just as a session ends sleeps in the driver until a debugger
 * answers it. That cannot happen to a stopped process. Ask only between sessions. */
bool driver_holds_runtime(pid_t pid);
/* Only after driver_begin, whatever that returned. Answers are counted, so give no spare one. */
void driver_answer_runtime(const struct driver *driver);
