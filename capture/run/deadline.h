/* Bounds a capture that the watcher makes in its own process.
 *
 * Only the end of our address space ends a GPU debug session, and only the tracing thread's end
 * frees its tracees. An exec from another thread does both, and keeps the command our child. So
 * when time runs out the job runs on unwatched, and its signals and exit status still pass. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct deadline {
	pid_t root;
	struct timespec end;
	sem_t met;
	pthread_t thread;
	bool is_set;
};

/* TIMEOUT_NS is 0 for no limit. */
void deadline_set(struct deadline *deadline, uint64_t timeout_ns, pid_t root);
void deadline_cancel(struct deadline *deadline);
