/* Holding a process still with ptrace. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "schema/base/error.h"

struct traced_thread {
	pid_t tid;
	bool stopped;
	bool is_left_blocked; /* on purpose: see calls.h. With neither, it would not stop */
	int signal;	      /* the signal that it is about to take, or 0 */
	/* Bit N is set if word N of REGISTERS is known. These are the program's own values, which
	 * ptrace does not show for a thread that is in our code. */
	uint64_t known_registers;
	struct user_regs_struct registers;
	siginfo_t signal_info;
};

struct traced_threads {
	VEC(struct traced_thread) list;
};

/* Embedded in its implementation. Both are called on the thread that called snapshot_copy. */
struct tracer {
	/* Holds every thread still and lists them. It may be called again before `resume`. */
	struct error *(*stop)(struct tracer *tracer, struct traced_threads *threads);
	/* Called after `stop`, even one that failed. */
	void (*resume)(struct tracer *tracer);
};

/* It attaches to stop and detaches to resume. ptrace cannot detach from a thread that is not
 * stopped, so use it only inside tracer_run(). */
struct attachment {
	struct tracer tracer;
	pid_t pid;
	/* A thread that waits in the handler of `shmemcap run`, as its signal found it; or NULL. */
	const struct traced_thread *signalled;
	VEC(struct seized_thread) threads;
	struct reaper *reaper;
};

struct attachment attachment_to(pid_t pid);
/* Stops nothing, but is enough for the GPU driver to answer. Call `resume` afterwards. */
MUST_CHECK struct error *attachment_seize_main_thread(struct attachment *attachment);

/* Runs WORK on a new thread, whose end lets go of all that it has seized. If SIGTERM or SIGALRM
 * would end us meanwhile, they wait while the target's calls need mending. */
struct error *tracer_run(struct error *(*work)(void *context), void *context);
