/* Holding a process still with ptrace. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "schema/base/error.h"

struct traced_thread {
	pid_t tid;
	bool stopped; /* false for one that would not stop, such as one in uninterruptible sleep */
	int signal;   /* the signal that it is about to take, or 0 */
};

struct traced_threads {
	VEC(struct traced_thread) list;
};

/* Embedded in its implementation. Both are called on the thread that called snapshot_copy. */
struct tracer {
	/* Brings every thread to a ptrace stop and lists them. */
	struct error *(*stop)(struct tracer *tracer, struct traced_threads *threads);
	/* Called once after each call of `stop`, even one that failed. */
	void (*resume)(struct tracer *tracer);
};

/* A tracer for a process that nobody traces yet. It attaches to stop and detaches to resume. A
 * thread that never stopped stays attached, though running, until the calling thread exits. */
struct attachment {
	struct tracer tracer;
	pid_t pid;
	VEC(struct traced_thread) threads;
};

struct attachment attachment_to(pid_t pid);
/* To die between interrupting a call and restarting it would show the thread EINTR. So these
 * signals wait while an attachment stops threads, if the caller's other threads block them. */
sigset_t attachment_deferred_signals(void);

/* Any ptrace stop makes calls such as epoll_wait fail with EINTR. This has the kernel restart
 * such a call, unless a signal handler runs first. Not for a group stop, where EINTR is due. */
void thread_restart_interrupted_call(pid_t tid);
