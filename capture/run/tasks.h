/* The threads on which the watcher does whatever may block, and the limit on their captures.
 *
 * Yama lets only an ancestor trace a process, so the watcher cannot leave captures to children that
 * it could kill. And only the end of its address space ends a GPU debug session. So when a capture
 * runs out of time, the watcher execs itself, which ends all threads and keeps the command its
 * child. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "schema/base/error.h"

struct tasks {
	int wake_fd; /* readable when the main thread has something new to look at */
	VEC(struct task_thread *) threads;
	pthread_mutex_t lock;
	VEC(uint64_t) deadlines;
};

void tasks_init(struct tasks *tasks);
void tasks_deinit(struct tasks *tasks);

/* For the main thread. False, with errno set, if no thread can be started. */
bool tasks_start_thread(struct tasks *tasks, void (*work)(void *context), void *context);
/* The same, but then it does the work itself. */
void tasks_start(struct tasks *tasks, void (*work)(void *context), void *context);
/* Likewise. Joins the threads that have ended, and returns whether any is left. */
bool tasks_collect(struct tasks *tasks);
/* The earliest deadline, or UINT64_MAX. */
uint64_t tasks_next_deadline(struct tasks *tasks);

/* For any thread. */
void tasks_wake(const struct tasks *tasks);
/* Returns the deadline, for tasks_end_deadline(). A TIMEOUT_NS of 0 is no limit. */
uint64_t tasks_begin_deadline(struct tasks *tasks, uint64_t timeout_ns);
void tasks_end_deadline(struct tasks *tasks, uint64_t deadline_ns);
