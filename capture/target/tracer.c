#include "capture/target/tracer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/target/calls.h"
#include "capture/target/disposition.h"
#include "capture/target/obstacle.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"

enum {
	LISTING_LIMIT = 1000,
	FIRST_NAP_US = 20,
	LONGEST_NAP_US = 5000,
	UNINTERRUPTIBLE_WAIT_MS = 1000,
	RUNNABLE_WAIT_MS = 10000,
	WAKING_WAIT_NS = 20000000,
	MAIN_THREAD_WAIT_NS = 200000000,
	FIRST_REAPING_NS = 5000000,
	LONGEST_REAPING_GAP_NS = 200000000,
};

#define REGISTER_BIT(name) (UINT64_C(1) << offsetof(struct user_regs_struct, name) / 8)

struct seized_thread {
	struct traced_thread traced;
	bool is_interrupted;
};

/* WNOWAIT leaves a signal with its thread, where it is delivered even if we are killed. The event's
 * si_pid is 0 if there is none, and -1 if the thread has gone. */
static siginfo_t next_event(pid_t pid, pid_t tid)
{
	const int options = WEXITED | WNOHANG | __WALL;
	siginfo_t event = { 0 };

	if (waitid(P_PID, (id_t)tid, &event, options | WNOWAIT))
		return (siginfo_t){ .si_pid = -1 };
	if (!event.si_pid || event.si_code == CLD_TRAPPED)
		return event;
	/* The main thread's exit status is for the parent, which may be another thread of ours. */
	if (tid != pid)
		waitid(P_PID, (id_t)tid, &event, options);
	return (siginfo_t){ .si_pid = -1 };
}

/* An exec kills the other threads, and waits for their tracer to reap them. Meanwhile it holds a
 * lock that ptrace and /proc need. So a second thread of ours reaps, lest each wait for the other.
 */
struct reaper {
	pid_t pid;
	pthread_t thread;
	sem_t done;
};

static void *reap_until_done(void *context)
{
	struct reaper *reaper = context;

	for (uint64_t gap_ns = FIRST_REAPING_NS;;
	     gap_ns = MIN(2 * gap_ns, LONGEST_REAPING_GAP_NS)) {
		struct timespec end = timespec_of_ns(clock_ns(CLOCK_REALTIME) + gap_ns);

		if (sem_timedwait(&reaper->done, &end) == 0)
			return NULL;

		CLEANUP(pids_deinit) struct pids tids = proc_threads(reaper->pid);

		vec_each(tid, &tids.list)
			next_event(reaper->pid, *tid);
	}
}

static struct error *start_reaper(struct attachment *attachment)
{
	AUTO_FREE struct reaper *reaper = xcalloc(1, sizeof(*reaper));

	reaper->pid = attachment->pid;
	sem_init(&reaper->done, 0, 0);
	errno = pthread_create(&reaper->thread, NULL, reap_until_done, reaper);
	if (errno)
		return error_errno("starting a thread");
	attachment->reaper = TAKE(reaper);
	return NULL;
}

static void end_reaper(struct attachment *attachment)
{
	AUTO_FREE struct reaper *reaper = TAKE(attachment->reaper);

	if (reaper) {
		sem_post(&reaper->done);
		pthread_join(reaper->thread, NULL);
	}
}

static pid_t tracer_of(pid_t tid)
{
	struct proc_status status;

	return proc_read_status(tid, &status) && status.state != 'Z' ? status.tracer_tid : 0;
}

static bool is_shmemcap(pid_t tid)
{
	AUTO_FREE char *program = proc_program(tid);
	AUTO_FREE char *own = proc_program(getpid());

	return strcmp(program, own) == 0 || strcmp(program, "shmemcap") == 0;
}

/* Stops nothing. If another shmemcap has the thread, this waits for its turn. */
static struct error *seize(pid_t tid)
{
	for (unsigned refusals = 0; ptrace(PTRACE_SEIZE, tid, NULL, NULL);) {
		if (errno == ESRCH || proc_has_exited(tid))
			return proc_gone();

		pid_t tracer = tracer_of(tid);

		if (tracer == syscall(SYS_gettid))
			break;
		refusals = tracer && is_shmemcap(tracer) ? 0 : refusals + 1;
		if (refusals == REFUSAL_LIMIT)
			return obstacle_find(tid);
		usleep(RETRY_NAP_US);
	}
	return NULL;
}

/* A signal that the program ignores interrupts its calls only while it is traced. */
static bool is_caused_by_tracing(pid_t tid, int status)
{
	int signal = status & 0xff;

	if (status >> 8 == PTRACE_EVENT_STOP)
		return signal == SIGTRAP;

	enum disposition disposition = disposition_of(tid, signal);

	return disposition == SIGNAL_IGNORED ||
	       (disposition == SIGNAL_DEFAULT &&
		(signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH));
}

/* False if the thread has gone. */
static bool poll_thread(pid_t pid, struct seized_thread *seized)
{
	struct traced_thread *thread = &seized->traced;
	siginfo_t event = next_event(pid, thread->tid);

	if (event.si_pid > 0 && !thread->stopped &&
	    is_caused_by_tracing(thread->tid, event.si_status))
		call_mend(thread->tid);
	thread->stopped = event.si_pid > 0;
	thread->signal = event.si_status >> 8 ? 0 : event.si_status;
	thread->is_left_blocked = false;
	/* The main thread's exit is not reported while others live, and after an exec its id may
	 * belong to a thread that we have not seized. */
	return thread->stopped ||
	       (!event.si_pid && (thread->tid != pid || tracer_of(pid) == syscall(SYS_gettid)));
}

static bool is_worth_waiting_for(pid_t tid, uint64_t waited_ms)
{
	struct proc_status status;

	return waited_ms < UNINTERRUPTIBLE_WAIT_MS ||
	       (waited_ms < RUNNABLE_WAIT_MS && proc_read_status(tid, &status) &&
		status.state != 'D');
}

/* True if it is expected to stop. */
static bool interrupt_if_harmless(pid_t pid, struct seized_thread *seized, uint64_t waited_ms)
{
	struct traced_thread *thread = &seized->traced;

	if (thread->stopped)
		return false;
	thread->is_left_blocked =
		!seized->is_interrupted && call_forbids_stop(thread->tid, &thread->registers);
	if (thread->is_left_blocked)
		return false;
	/* An exec may have put another thread in the main one's place. */
	if (!seized->is_interrupted || thread->tid == pid)
		ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	seized->is_interrupted = true;
	return is_worth_waiting_for(thread->tid, waited_ms);
}

/* Drops the threads that have gone. True if any is still expected to stop. */
static bool settle_threads(struct attachment *attachment, uint64_t waited_ms)
{
	size_t kept = 0;
	bool expected = false;

	vec_each(thread, &attachment->threads) {
		if (!poll_thread(attachment->pid, thread))
			continue;
		expected |= interrupt_if_harmless(attachment->pid, thread, waited_ms);
		attachment->threads.items[kept++] = *thread;
	}
	attachment->threads.count = kept;
	return expected;
}

/* *IS_COMPLETE says that all were seized already. A thread that has gone may have started another.
 */
static struct error *seize_new_threads(struct attachment *attachment, bool *is_complete)
{
	CLEANUP(pids_deinit) struct pids tids = proc_threads(attachment->pid);
	CLEANUP(map_deinit) struct map seized = { 0 };

	vec_each(thread, &attachment->threads)
		map_put(&seized, (uint64_t)thread->traced.tid, true);
	*is_complete = seized.count || !proc_live_thread(attachment->pid);
	vec_each(tid, &tids.list) {
		if (map_get(&seized, (uint64_t)*tid))
			continue;

		CLEANUP(error_destroy_at) struct error *error = seize(*tid);

		if (error && error->code != ESRCH)
			return TAKE(error);
		if (!error)
			vec_push(&attachment->threads, { .traced.tid = *tid });
		*is_complete &= error && *tid == attachment->pid;
	}
	return NULL;
}

/* A running thread may start another, so the list is read until it holds nothing new. */
static struct error *stop_threads(struct attachment *attachment)
{
	uint64_t start = monotonic_ns();

	for (unsigned listing = 0; listing < LISTING_LIMIT; listing++) {
		bool is_complete;

		for (unsigned nap = FIRST_NAP_US;
		     settle_threads(attachment, (monotonic_ns() - start) / 1000000);
		     nap = MIN(nap + nap / 2, LONGEST_NAP_US))
			usleep(nap);
		TRY(seize_new_threads(attachment, &is_complete));
		if (is_complete)
			return NULL;
	}
	return error_new("it starts threads faster than they can be stopped");
}

/* /proc does not show the thread pointer. But glibc's list of robust mutexes lies a little above
 * the word that it points at, which holds its own address. 0 if it is not found. */
static uint64_t find_thread_pointer(pid_t tid)
{
	uint64_t words[128], head = 0;
	size_t size;

	if (syscall(SYS_get_robust_list, tid, &head, &size) || head < sizeof(words))
		return 0;

	uint64_t start = head - sizeof(words);
	struct iovec remote = { (void *)(uintptr_t)start, sizeof(words) };

	if (process_vm_readv(tid, &(struct iovec){ words, sizeof(words) }, 1, &remote, 1, 0) !=
	    sizeof(words))
		return 0;
	/* The third word of the thread's control block is the same. */
	for (size_t i = 0; i + 2 < COUNT_OF(words); i++)
		if (words[i] == start + i * sizeof(*words) && words[i + 2] == words[i])
			return words[i];
	return 0;
}

static void read_registers(const struct attachment *attachment, struct traced_thread *thread)
{
	struct user_regs_struct *registers = &thread->registers;

	if (thread->is_left_blocked) {
		registers->fs_base = find_thread_pointer(thread->tid);
		thread->known_registers = REGISTER_BIT(orig_rax) | REGISTER_BIT(rdi) |
					  REGISTER_BIT(rsi) | REGISTER_BIT(rdx) |
					  REGISTER_BIT(r10) | REGISTER_BIT(r8) | REGISTER_BIT(r9) |
					  REGISTER_BIT(rsp) | REGISTER_BIT(rip) |
					  (registers->fs_base ? REGISTER_BIT(fs_base) : 0);
	} else if (ptrace(PTRACE_GETREGS, thread->tid, NULL, registers) == 0 &&
		   registers->cs == CODE_SEGMENT_64) {
		thread->known_registers = low_bits(sizeof(*registers) / sizeof(uint64_t));
	} else {
		return;
	}
	if (thread->signal)
		ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &thread->signal_info);
	if (attachment->signalled && attachment->signalled->tid == thread->tid) {
		/* A signal's context has the registers up to the stack pointer. */
		memcpy(registers, &attachment->signalled->registers,
		       offsetof(struct user_regs_struct, ss));
		thread->known_registers |= REGISTER_BIT(ss) - 1;
		thread->signal = attachment->signalled->signal;
		thread->signal_info = attachment->signalled->signal_info;
	}
	call_restore_caller(thread->tid, registers);
}

/* To die between interrupting a call and mending it would show the thread the interruption. */
static sigset_t deferred_signals(void)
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
	sigset_t deferred = deferred_signals(), before;

	/* The first thread is the lock by which captures take turns. This wait may be long, so it
	 * comes before our signals are put off. A failure is met again below. */
	error_destroy(seize(proc_live_thread(attachment->pid)));
	pthread_sigmask(SIG_BLOCK, &deferred, &before);

	struct error *error = attachment->reaper ? NULL : start_reaper(attachment);

	if (!error)
		error = stop_threads(attachment);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	TRY(error);
	vec_each(thread, &attachment->threads)
		read_registers(attachment, vec_push(&threads->list, thread->traced));
	return threads->list.count ? NULL : proc_gone();
}

static bool is_runnable(pid_t tid)
{
	struct proc_status status;

	return proc_read_status(tid, &status) && status.state == 'R';
}

/* A signal that came in the pause goes to the first thread that runs. That should be the main
 * thread, as it would have been; see send_to_main_thread(). */
static void resume_main_thread(const struct traced_thread *thread)
{
	uint64_t patience_ns = monotonic_ns() + MAIN_THREAD_WAIT_NS;

	ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
	while (has_signal_to_take(thread->tid) && is_runnable(thread->tid) &&
	       monotonic_ns() < patience_ns)
		usleep(FIRST_NAP_US);
}

/* A signal that came in the pause may have woken a thread that was left blocked, so those are
 * looked at after all the others. */
static void attachment_resume(struct tracer *tracer)
{
	struct attachment *attachment = CONTAINER_OF(tracer, struct attachment, tracer);

	vec_each(seized, &attachment->threads) {
		const struct traced_thread *thread = &seized->traced;

		if (thread->stopped && thread->tid == attachment->pid)
			resume_main_thread(thread);
		else if (thread->stopped)
			ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
	}
	end_reaper(attachment);

	uint64_t patience_ns = monotonic_ns() + WAKING_WAIT_NS;

	vec_each(seized, &attachment->threads) {
		const struct traced_thread *thread = &seized->traced;

		if (thread->stopped)
			continue;
		while (poll_thread(attachment->pid, seized) && !thread->stopped &&
		       is_runnable(thread->tid) && monotonic_ns() < patience_ns)
			usleep(FIRST_NAP_US);
		if (thread->stopped)
			ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
	}
	free(attachment->threads.items);
	*attachment = attachment_to(attachment->pid);
}

struct attachment attachment_to(pid_t pid)
{
	return (struct attachment){ .tracer = { attachment_stop, attachment_resume }, .pid = pid };
}

struct error *attachment_seize_main_thread(struct attachment *attachment)
{
	pid_t tid = proc_live_thread(attachment->pid);

	TRY(seize(tid));
	vec_push(&attachment->threads, { .traced.tid = tid });
	return NULL;
}

struct tracer_task {
	struct error *(*work)(void *context);
	void *context;
	sigset_t mask;
};

static void *run_task(void *context)
{
	const struct tracer_task *task = context;

	pthread_sigmask(SIG_SETMASK, &task->mask, NULL);
	return task->work(task->context);
}

struct error *tracer_run(struct error *(*work)(void *context), void *context)
{
	struct tracer_task task = { .work = work, .context = context };
	sigset_t deferred = deferred_signals();
	pthread_t thread;
	void *error = NULL;

	pthread_sigmask(SIG_BLOCK, &deferred, &task.mask);
	errno = pthread_create(&thread, NULL, run_task, &task);
	if (errno)
		error = error_errno("starting a thread");
	else
		pthread_join(thread, &error);
	pthread_sigmask(SIG_SETMASK, &task.mask, NULL);
	return error;
}
