#include "capture/target/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/target/obstacle.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"

enum {
	ERESTARTNOHAND = 514, /* private to the kernel, but seen by tracers */
	LISTING_LIMIT = 1000,
	FIRST_NAP_US = 20,
	LONGEST_NAP_US = 5000,
	UNINTERRUPTIBLE_WAIT_MS = 1000,
	RUNNABLE_WAIT_MS = 10000,
};

enum stop_progress { STILL_RUNNING, HAS_STOPPED, HAS_EXITED };

void thread_restart_interrupted_call(pid_t tid)
{
	struct user_regs_struct registers;

	/* An interrupted close has already freed its descriptor. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) || (long)registers.rax != -EINTR ||
	    (long)registers.orig_rax < 0 || registers.orig_rax == SYS_close)
		return;
	ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
}

/* WNOWAIT leaves a signal with its thread, where it is delivered even if we are killed. */
static enum stop_progress poll_thread(struct traced_thread *thread)
{
	const int options = WSTOPPED | WEXITED | WNOHANG | __WALL;
	siginfo_t event = { 0 };

	if (waitid(P_PID, (id_t)thread->tid, &event, options | WNOWAIT))
		return HAS_EXITED;
	if (!event.si_pid)
		return STILL_RUNNING;
	if (event.si_code != CLD_TRAPPED) {
		waitid(P_PID, (id_t)thread->tid, &event, options);
		return HAS_EXITED;
	}

	bool is_event = event.si_status >> 8 == PTRACE_EVENT_STOP;
	int signal = event.si_status & 0xff;

	thread->stopped = true;
	thread->signal = is_event ? 0 : signal;
	if (!is_event || signal == SIGTRAP)
		thread_restart_interrupted_call(thread->tid);
	return HAS_STOPPED;
}

static bool is_worth_waiting_for(pid_t tid, uint64_t waited_ms)
{
	struct proc_status status;

	return waited_ms < UNINTERRUPTIBLE_WAIT_MS ||
	       (waited_ms < RUNNABLE_WAIT_MS && proc_read_status(tid, &status) &&
		status.state != 'D');
}

/* Drops the threads that have exited. True if any from FIRST on is still expected to stop. */
static bool poll_threads(struct attachment *attachment, size_t first, uint64_t waited_ms)
{
	size_t kept = first;
	bool expected = false;

	for (size_t i = first; i < attachment->threads.count; i++) {
		struct traced_thread thread = attachment->threads.items[i];
		enum stop_progress progress = thread.stopped ? HAS_STOPPED : poll_thread(&thread);

		/* The main thread's exit is not reported while others live. */
		if (progress == STILL_RUNNING && thread.tid == attachment->pid && waited_ms &&
		    proc_has_exited(thread.tid))
			progress = HAS_EXITED;
		if (progress != HAS_EXITED)
			attachment->threads.items[kept++] = thread;
		expected |=
			progress == STILL_RUNNING && is_worth_waiting_for(thread.tid, waited_ms);
	}
	attachment->threads.count = kept;
	return expected;
}

static void wait_for_stops(struct attachment *attachment, size_t first)
{
	uint64_t start = monotonic_ns();

	for (unsigned nap = FIRST_NAP_US;
	     poll_threads(attachment, first, (monotonic_ns() - start) / 1000000);
	     nap = MIN(nap + nap / 2, LONGEST_NAP_US))
		usleep(nap);
}

static struct error *seize(struct attachment *attachment, pid_t tid)
{
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL)) {
		struct error *obstacle = obstacle_find(tid);

		if (obstacle->code != ESRCH)
			return obstacle;
		error_destroy(obstacle);
		return NULL;
	}
	vec_push(&attachment->threads, { .tid = tid });
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	return NULL;
}

/* A running thread may start another, so the list is read until it holds nothing new. */
static struct error *stop_threads(struct attachment *attachment)
{
	CLEANUP(map_deinit) struct map seen = { 0 };

	for (unsigned listing = 0; listing < LISTING_LIMIT; listing++) {
		CLEANUP(pids_deinit) struct pids tids = proc_threads(attachment->pid);
		size_t first = attachment->threads.count, seen_before = seen.count;
		struct error *error = NULL;

		vec_each(tid, &tids.list) {
			if (!error && !map_get(&seen, (uint64_t)*tid))
				error = seize(attachment, *tid);
			map_put(&seen, (uint64_t)*tid, true);
		}
		wait_for_stops(attachment, first);
		if (error || seen.count == seen_before)
			return error;
	}
	return error_new("it starts threads faster than they can be stopped");
}

sigset_t attachment_deferred_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGALRM);
	return signals;
}

static struct error *attachment_stop(struct tracer *tracer, struct traced_threads *threads)
{
	struct attachment *attachment = CONTAINER_OF(tracer, struct attachment, tracer);
	sigset_t deferred = attachment_deferred_signals(), before;

	pthread_sigmask(SIG_BLOCK, &deferred, &before);
	struct error *error = stop_threads(attachment);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	TRY(error);
	vec_each(thread, &attachment->threads)
		vec_push(&threads->list, *thread);
	return threads->list.count ? NULL : proc_gone();
}

static void attachment_resume(struct tracer *tracer)
{
	struct attachment *attachment = CONTAINER_OF(tracer, struct attachment, tracer);

	vec_each(thread, &attachment->threads)
		if (thread->stopped || poll_thread(thread) == HAS_STOPPED)
			ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
	free(attachment->threads.items);
	*attachment = attachment_to(attachment->pid);
}

struct attachment attachment_to(pid_t pid)
{
	return (struct attachment){ .tracer = { attachment_stop, attachment_resume }, .pid = pid };
}
