/* Bounds a capture that the watcher makes in its own process.
 *
 * Only the end of our address space ends a GPU debug session, and only the tracing thread's end
 * frees its tracees. An exec from another thread does both, and keeps the command our child. So
 * when time runs out we start again, and adopt the job. The second time we no longer watch it. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/run/launch.h"

/* What is done when time runs out. */
struct handover {
	pid_t root;
	sigset_t owed; /* the signals that are still to be passed on to it */
	struct command_line successor;
};

struct deadline {
	const struct handover *handover;
	struct timespec end;
	sem_t met;
	pthread_t thread;
	bool is_set;
};

/* TIMEOUT_NS is 0 for no limit. */
void deadline_set(struct deadline *deadline, uint64_t timeout_ns, const struct handover *handover);
void deadline_cancel(struct deadline *deadline);
