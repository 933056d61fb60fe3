/* The watcher's worker threads, which do whatever may block, and their deadlines.
 *
 * Captures run on threads and not in child processes, because Yama lets only an ancestor trace. A
 * thread that overruns --timeout cannot be killed, so the watcher then execs itself. That ends all
 * its threads and their GPU debug sessions, and the command stays its child. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "schema/base/error.h"

#define NS_PER_MS UINT64_C(1000000)

struct tasks {
	int wake_fd; /* readable when the main thread has something new to look at */
	VEC(struct task_thread *) threads;
	pthread_mutex_t lock;
	VEC(uint64_t) deadlines;
};

void tasks_init(struct tasks *tasks);
void tasks_deinit(struct tasks *tasks);

/* These are for the main thread. False, with errno set, if no thread can be started. */
bool tasks_start_thread(struct tasks *tasks, void (*work)(void *context), void *context);
/* If no thread can be started, this does the work itself. */
void tasks_start(struct tasks *tasks, void (*work)(void *context), void *context);
/* Joins the threads that have ended, and returns whether any is left. */
bool tasks_collect(struct tasks *tasks);
/* The earliest deadline, or UINT64_MAX. */
uint64_t tasks_next_deadline(struct tasks *tasks);

/* These are for any thread. */
void tasks_wake(const struct tasks *tasks);
/* Returns the deadline, for tasks_end_deadline(). A TIMEOUT_NS of 0 is no limit. */
uint64_t tasks_begin_deadline(struct tasks *tasks, uint64_t timeout_ns);
void tasks_end_deadline(struct tasks *tasks, uint64_t deadline_ns);
