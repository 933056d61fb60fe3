/* Bounds a capture that the watcher makes in its own process.
 *
 * Only the end of our address space ends a GPU debug session, and only the tracing thread's end
 * frees its tracees. An exec from another thread does both, and keeps the command our child. So
 * when time runs out we start again, and adopt the job. The second time we no longer watch it.
 *
 * The main thread is the one that lives on, since it started the command: a PR_SET_PDEATHSIG is
 * tied to the parent's thread. So it only keeps the time, and a second thread does the watching. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "capture/run/command_line.h"

struct deadline {
	/* For when time runs out. */
	pid_t root;
	sigset_t owed; /* the signals that are still to be passed on to it */
	struct command_line successor;

	void (*work)(struct deadline *deadline);
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t end_ns; /* 0 while none is set */
	bool is_work_done;
};

/* Called on the main thread. Runs WORK on another, and returns when that has. */
void deadline_supervise(struct deadline *deadline, void (*work)(struct deadline *deadline));
/* For WORK. TIMEOUT_NS is 0 for no limit. */
void deadline_set(struct deadline *deadline, uint64_t timeout_ns);
void deadline_cancel(struct deadline *deadline);
