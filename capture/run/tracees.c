#include "capture/run/tracees.h"

#include <errno.h>
#include <search.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/target/obstacle.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"

enum {
	PEEK = WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL,
	EVENTS_PER_POLL = 256,
	NAP_NS = 5000000,
	STOP_WAIT_SECONDS = 5,
	SIGNAL_EXIT_BASE = 128,
};

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((const struct watched_thread *)a)->tid,
		       ((const struct watched_thread *)b)->tid);
}

static struct watched_thread *thread_of(const struct tracees *tracees, pid_t tid)
{
	struct watched_thread **node =
		tfind(&(struct watched_thread){ .tid = tid }, &tracees->threads, compare_threads);

	return node ? *node : NULL;
}

struct watched_process *tracees_find(const struct tracees *tracees, pid_t tid)
{
	const struct watched_thread *thread = thread_of(tracees, tid);

	return thread ? thread->process : NULL;
}

/* The signal that a held thread is about to take, or 0. */
static int pending_signal(const struct watched_thread *thread)
{
	return thread->stop_status >> 8 ? 0 : thread->stop_status;
}

static struct error *stop_for_snapshot(struct tracer *tracer, struct traced_threads *threads)
{
	struct watched_process *process = CONTAINER_OF(tracer, struct watched_process, tracer);

	process_freeze(process);
	vec_each(each, &process->threads) {
		const struct watched_thread *thread = *each;

		if (thread->stop_status || !proc_has_exited(thread->tid))
			vec_push(&threads->list,
				 { thread->tid, thread->stop_status != 0, pending_signal(thread) });
	}
	return threads->list.count ? NULL : proc_gone();
}

static void resume_after_snapshot(struct tracer *tracer)
{
	process_thaw(CONTAINER_OF(tracer, struct watched_process, tracer));
}

static struct watched_thread *add_thread(struct tracees *tracees, pid_t pid, pid_t tid)
{
	struct watched_process *process = tracees_find(tracees, pid);
	struct watched_thread *thread = xcalloc(1, sizeof(*thread));

	if (!process) {
		process = *vec_push(&tracees->processes, xcalloc(1, sizeof(*process)));
		process->tracer = (struct tracer){ stop_for_snapshot, resume_after_snapshot };
		process->tracees = tracees;
		process->pid = pid;
	}
	*thread = (struct watched_thread){ .tid = tid, .process = process };
	vec_push(&process->threads, thread);
	must_exist(tsearch(thread, &tracees->threads, compare_threads));
	return thread;
}

/* A new thread may report, and even exit, before its parent tells of it. NULL if it is not ours. */
static struct watched_thread *meet_thread(struct tracees *tracees, pid_t tid)
{
	struct watched_thread *thread = thread_of(tracees, tid);
	struct proc_status status;

	if (thread || !proc_read_status(tid, &status) || status.tracer_tid != syscall(SYS_gettid))
		return thread;
	return add_thread(tracees, status.pid, tid);
}

static void forget_thread(struct tracees *tracees, pid_t tid)
{
	struct watched_thread *thread = thread_of(tracees, tid);

	if (!thread)
		return;

	struct watched_process *process = thread->process;

	vec_each(each, &process->threads)
		if (*each == thread)
			*each = process->threads.items[--process->threads.count];
	tdelete(thread, &tracees->threads, compare_threads);
	free(thread);
}

static bool seize(struct tracees *tracees, pid_t pid, pid_t tid)
{
	const long options =
		PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;

	return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0 && add_thread(tracees, pid, tid);
}

struct error *tracees_seize(struct tracees *tracees, pid_t pid)
{
	return seize(tracees, pid, pid) ? NULL : obstacle_find(pid);
}

/* True if any thread was new. A stopped process may be waiting for a debugger, and is left. */
static bool adopt_process(struct tracees *tracees, pid_t pid)
{
	CLEANUP(pids_deinit) struct pids tids = proc_threads(pid);
	struct proc_status status;
	bool any_new =
		proc_read_status(pid, &status) && status.state != 'T' && seize(tracees, pid, pid);

	vec_each(tid, &tids.list)
		any_new |= thread_of(tracees, pid) && seize(tracees, pid, *tid);
	return any_new;
}

/* What a seized thread starts is traced from birth, so the rounds come to an end. */
void tracees_adopt(struct tracees *tracees)
{
	for (bool any_new = true; any_new;) {
		CLEANUP(pids_deinit) struct pids all = proc_numbers_in("/proc");

		any_new = adopt_process(tracees, tracees->root);
		vec_each(pid, &all.list)
			any_new |= proc_descends_from(*pid, tracees->root) &&
				   adopt_process(tracees, *pid);
	}
}

/* Lets a held thread go on, unless something still holds it. It may free the thread. */
static void continue_thread(struct watched_thread *thread)
{
	struct watched_process *process = thread->process;
	long signal = pending_signal(thread);

	if (!thread->stop_status || thread->is_kept || process->freeze_count)
		return;
	thread->stop_status = 0;
	if (!process->is_leaving)
		ptrace(thread->is_group_stopped ? PTRACE_LISTEN : PTRACE_CONT, thread->tid, NULL,
		       signal);
	else if (ptrace(PTRACE_DETACH, thread->tid, NULL, signal) == 0)
		forget_thread(process->tracees, thread->tid);
}

static void continue_threads(struct watched_process *process)
{
	for (size_t i = process->threads.count; i-- > 0;)
		continue_thread(process->threads.items[i]);
}

static void take_signal(struct tracees *tracees, struct watched_thread *thread)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info))
		return;
	/* Under ptrace, even a signal that the program ignores interrupts its system calls. */
	thread_restart_interrupted_call(thread->tid);

	enum signal_fate fate = tracees->on_signal(tracees, thread, &info);

	thread->is_kept = fate == SIGNAL_KEEP;
	if (fate == SIGNAL_DISCARD) {
		/* Collecting the event takes the signal from the thread. */
		waitid(P_PID, (id_t)thread->tid, &info, WSTOPPED | WNOHANG | __WALL);
		thread->stop_status = PTRACE_EVENT_STOP << 8 | SIGTRAP;
	}
}

static void warn_of_lost_privilege(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/exe", pid);
	struct stat status;

	if (geteuid() == 0 || stat(path, &status) || !(status.st_mode & S_ISUID) ||
	    status.st_uid == geteuid())
		return;

	AUTO_FREE char *program = proc_program(pid);

	error_print(error_new("%s is set-user-id, which has no effect under ptrace; "
			      "start shmemcap run from it, and not it from shmemcap run",
			      program));
}

static void take_event(struct tracees *tracees, struct watched_thread *thread, int event)
{
	unsigned long other = 0;

	if (event == PTRACE_EVENT_STOP) {
		if (!thread->is_group_stopped)
			thread_restart_interrupted_call(thread->tid);
		return;
	}
	/* The kernel refuses every request about a thread whose id has changed, until this is
	 * collected. */
	if (event == PTRACE_EVENT_EXEC)
		waitid(P_PID, (id_t)thread->tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
	if (ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &other))
		return;
	if (event != PTRACE_EVENT_EXEC) {
		meet_thread(tracees, (pid_t)other);
		return;
	}
	/* The thread that calls exec takes over the main thread's id. */
	if ((pid_t)other != thread->tid)
		forget_thread(tracees, (pid_t)other);
	stall_watch_reset(&thread->process->stall);
	warn_of_lost_privilege(thread->tid);
}

static void take_stop(struct tracees *tracees, pid_t tid, int status)
{
	struct watched_thread *thread = meet_thread(tracees, tid);
	int event = status >> 8, signal = status & 0xff;

	if (!thread) {
		ptrace(PTRACE_DETACH, tid, NULL, event ? 0L : (long)signal);
		return;
	}
	thread->stop_status = status;
	thread->is_kept = false;
	thread->is_group_stopped = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
	if (event)
		take_event(tracees, thread, event);
	else
		take_signal(tracees, thread);
	continue_thread(thread);
}

/* False if it is not ours to take, or is the stop of a thread that we are holding. */
static bool take(struct tracees *tracees, siginfo_t event)
{
	const struct watched_thread *thread = thread_of(tracees, event.si_pid);
	pid_t tid = event.si_pid;

	if (tid == tracees->bystander)
		return false;
	if (event.si_code == CLD_TRAPPED) {
		if (thread && thread->stop_status == event.si_status)
			return false;
		take_stop(tracees, tid, event.si_status);
	} else if (event.si_code == CLD_STOPPED) {
		waitid(P_PID, (id_t)tid, &event, WSTOPPED | WNOHANG);
	} else {
		if (tid == tracees->root) {
			tracees->root_has_exited = true;
			tracees->exit_status = event.si_status +
					       (event.si_code == CLD_EXITED ? 0 : SIGNAL_EXIT_BASE);
		}
		waitid(P_PID, (id_t)tid, &event, WEXITED | WNOHANG | __WALL);
		forget_thread(tracees, tid);
	}
	return true;
}

static bool take_from(struct tracees *tracees, pid_t tid)
{
	siginfo_t event = { 0 };

	return waitid(P_PID, (id_t)tid, &event, PEEK) == 0 && event.si_pid && take(tracees, event);
}

static bool ask_each_thread(struct tracees *tracees)
{
	CLEANUP(pids_deinit) struct pids tids = { 0 };
	bool took = take_from(tracees, tracees->root);

	vec_each(process, &tracees->processes)
		vec_each(thread, &(*process)->threads)
			vec_push(&tids.list, (*thread)->tid);
	vec_each(tid, &tids.list)
		took |= take_from(tracees, *tid);
	return took;
}

/* An event that stays uncollected hides those behind it from a wait for any child. */
bool tracees_poll(struct tracees *tracees)
{
	for (unsigned i = 0; i < EVENTS_PER_POLL; i++) {
		siginfo_t event = { 0 };

		if (waitid(P_ALL, 0, &event, PEEK) || !event.si_pid)
			return false;
		if (!take(tracees, event))
			return ask_each_thread(tracees);
	}
	return true;
}

/* The main thread's exit is not reported while others live. */
static bool has_running_thread(const struct watched_process *process)
{
	bool main_thread_runs = false;

	vec_each(thread, &process->threads) {
		if (!(*thread)->stop_status && (*thread)->tid != process->pid)
			return true;
		main_thread_runs |= !(*thread)->stop_status;
	}
	return main_thread_runs && !proc_has_exited(process->pid);
}

void process_freeze(struct watched_process *process)
{
	uint64_t deadline = monotonic_ns() + STOP_WAIT_SECONDS * NS_PER_SECOND;
	sigset_t child_event;

	if (process->freeze_count++)
		return;
	vec_each(thread, &process->threads)
		if (!(*thread)->stop_status)
			ptrace(PTRACE_INTERRUPT, (*thread)->tid, NULL, NULL);
	sigemptyset(&child_event);
	sigaddset(&child_event, SIGCHLD);
	while (has_running_thread(process) && monotonic_ns() < deadline)
		if (!tracees_poll(process->tracees) && has_running_thread(process))
			sigtimedwait(&child_event, NULL, &(struct timespec){ .tv_nsec = NAP_NS });
}

void process_thaw(struct watched_process *process)
{
	process->freeze_count--;
	continue_threads(process);
}

void tracees_deliver_kept(struct tracees *tracees)
{
	vec_each(process, &tracees->processes) {
		vec_each(thread, &(*process)->threads)
			(*thread)->is_kept = false;
		continue_threads(*process);
	}
}

/* The thread's signal goes back into its queue, behind a stop. A fault simply happens again. */
static void stop_before_signal(struct watched_thread *thread)
{
	siginfo_t info = { 0 };
	int signal = pending_signal(thread);

	if (!signal)
		return;
	ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info);
	if (info.si_code <= 0 ||
	    (signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE))
		syscall(SYS_tgkill, thread->process->pid, thread->tid, signal);
	thread->stop_status = SIGSTOP;
}

void process_release(struct watched_process *process, bool leave_stopped)
{
	process_freeze(process);
	process->is_leaving = true;
	if (leave_stopped && process->threads.count)
		kill(process->pid, SIGSTOP);
	vec_each(thread, &process->threads) {
		(*thread)->is_kept = false;
		if (leave_stopped)
			stop_before_signal(*thread);
	}
	process_thaw(process);
}

bool tracees_root_is_stopped(const struct tracees *tracees)
{
	const struct watched_process *root = tracees_find(tracees, tracees->root);
	struct proc_status status;

	if (!root)
		return proc_read_status(proc_live_thread(tracees->root), &status) &&
		       status.state == 'T';
	vec_each(thread, &root->threads)
		if ((*thread)->is_group_stopped)
			return true;
	return false;
}

static void process_destroy(struct watched_process *process)
{
	free(process->threads.items);
	stall_watch_reset(&process->stall);
	free(process);
}

void tracees_sweep(struct tracees *tracees)
{
	size_t kept = 0;

	vec_each(process, &tracees->processes) {
		if ((*process)->threads.count)
			tracees->processes.items[kept++] = *process;
		else
			process_destroy(*process);
	}
	tracees->processes.count = kept;
}

void tracees_deinit(struct tracees *tracees)
{
	vec_each(process, &tracees->processes)
		process_destroy(*process);
	free(tracees->processes.items);
	tdestroy(tracees->threads, free);
}
