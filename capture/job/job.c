#include "capture/job/job.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/clock.h"

/* Somewhat more than the saved waves of the largest GPU. */
#define WORKER_BYTES (UINT64_C(256) << 20)

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static volatile sig_atomic_t ending_signal;

enum { FALSE_EXIT_LIMIT = 20 };

enum task_state { TASK_WAITING, TASK_RUNNING, TASK_DEFERRED, TASK_DONE, TASK_GONE };

struct task {
	enum task_state state;
	pid_t pid;
	uint64_t start_ticks; /* tells the process from a later one with its pid */
	unsigned false_exits;
	struct worker worker;
	struct outfile output;
	struct report report;
};

struct round {
	struct capture_job *job;
	struct occasion occasion;
	VEC(struct task) tasks;
	size_t running, at_once;
	sigset_t ending;
};

static void note_signal(int signal)
{
	ending_signal = signal;
}

/* A signal that our parent had us ignore, as nohup does, stays ignored. */
static void catch_signals(struct round *round)
{
	sigemptyset(&round->ending);
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
		struct sigaction before;

		sigaction(ending_signals[i], NULL, &before);
		if (before.sa_handler != SIG_IGN)
			sigaddset(&round->ending, ending_signals[i]);
	}
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static void set_ending_handler(const struct round *round, void (*handler)(int))
{
	for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
		if (sigismember(&round->ending, ending_signals[i]))
			signal(ending_signals[i], handler);
}

static void die_of_signal(struct round *round)
{
	vec_each(task, &round->tasks) {
		if (task->state == TASK_RUNNING)
			worker_abandon(&task->worker, SIGTERM, &task->report);
		outfile_close(&task->output);
	}
	raise(ending_signal);
}

/* Outside this, an ending signal simply ends us, and the workers follow. */
static void wait_until(struct round *round, struct pollfd *fds, size_t count, uint64_t deadline_ns)
{
	uint64_t now = monotonic_ns(), left = deadline_ns - MIN(now, deadline_ns);
	struct timespec timeout = timespec_of_ns(left);
	sigset_t before;

	sigprocmask(SIG_BLOCK, &round->ending, &before);
	set_ending_handler(round, note_signal);
	ppoll(fds, count, deadline_ns == UINT64_MAX ? NULL : &timeout, &before);
	set_ending_handler(round, SIG_DFL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (ending_signal)
		die_of_signal(round);
}

static uint64_t available_memory(void)
{
	static const char label[] = "MemAvailable:";
	AUTO_FREE char *text = proc_read(getpid(), "../meminfo", NULL);
	const char *line = text ? strstr(text, label) : NULL;

	return line ? 1024 * strtoull(line + strlen(label), NULL, 10) : 0;
}

static size_t workers_for(size_t task_count)
{
	size_t fitting = task_count > FEWEST_AT_ONCE ? available_memory() / 2 / WORKER_BYTES : 0;

	return MIN(MIN(MAX(fitting, FEWEST_AT_ONCE), MOST_AT_ONCE), task_count);
}

static void finish(struct round *round, struct task *task)
{
	struct capture_job *job = round->job;
	bool has_dump = job->destination && task->report.outcome <= OUTCOME_PARTIAL;
	struct error *error = has_dump ?
				      destination_publish(job->destination, &task->report.summary,
							  round->occasion.sample, &task->output) :
				      NULL;

	if (error)
		report_failure(&task->report, error);
	job->reported(job, &task->report, has_dump && !error ? task->output.path : NULL);
	outfile_close(&task->output);
	task->state = task->report.outcome == OUTCOME_SKIP ? TASK_GONE : TASK_DONE;
}

/* An exec ends all threads but one, and for a moment /proc shows none that lives. */
static bool has_only_seemed_to_exit(struct task *task)
{
	struct proc_stat stat;

	return task->report.outcome == OUTCOME_SKIP && task->false_exits++ < FALSE_EXIT_LIMIT &&
	       proc_read_stat(task->pid, &stat) && stat.start_ticks == task->start_ticks;
}

static struct error *identify(struct task *task)
{
	struct snapshot_summary *summary = &task->report.summary;
	struct proc_stat stat;

	if (!proc_read_stat(task->pid, &stat) ||
	    (task->start_ticks && task->start_ticks != stat.start_ticks))
		return proc_gone();
	task->start_ticks = stat.start_ticks;
	TRY(identity_read(task->pid, &summary->identity));
	summary->pe = summary->identity.rank;
	return NULL;
}

static struct error *launch(struct round *round, struct task *task, const struct gate *gate)
{
	const struct capture_job *job = round->job;

	task->report =
		(struct report){ .summary = { .identity.pid = task->pid, .pe = UNKNOWN_RANK } };
	TRY(identify(task));

	const struct assignment assignment = { task->report.summary.identity,
					       job->settings,
					       job->settings_text,
					       round->occasion,
					       job->destination ? &task->output : NULL,
					       gate };

	if (job->destination)
		TRY(destination_open(job->destination, &assignment.target, &task->output));
	return worker_start(&assignment, &task->worker);
}

static void start_waiting_tasks(struct round *round, const struct gate *gate)
{
	vec_each(task, &round->tasks) {
		if (task->state != TASK_WAITING || round->running == round->at_once)
			continue;

		struct error *error;

		do {
			outfile_close(&task->output);
			error = launch(round, task, gate);
			if (error)
				report_failure(&task->report, error);
		} while (error && has_only_seemed_to_exit(task));
		if (error) {
			finish(round, task);
		} else {
			task->state = TASK_RUNNING;
			round->running++;
		}
	}
}

static void start_together(struct round *round)
{
	struct gate gate;

	if (pipe2(gate.ends, O_CLOEXEC)) {
		start_waiting_tasks(round, NULL);
		return;
	}
	start_waiting_tasks(round, &gate);
	close(gate.ends[0]);
	close(gate.ends[1]);
}

/* Older GPUs allow one session at a time, so a rank that lost the race is tried again alone. */
static void retire(struct round *round, struct task *task)
{
	round->running--;
	if (task->report.summary.gpu_was_busy && round->at_once > 1) {
		outfile_close(&task->output);
		task->state = TASK_DEFERRED;
	} else if (has_only_seemed_to_exit(task)) {
		task->state = TASK_WAITING;
	} else {
		finish(round, task);
	}
}

static void wait_for_workers(struct round *round)
{
	struct pollfd fds[MOST_AT_ONCE];
	struct task *tasks[MOST_AT_ONCE];
	uint64_t deadline_ns = UINT64_MAX;
	size_t count = 0;

	vec_each(task, &round->tasks) {
		if (task->state != TASK_RUNNING)
			continue;
		fds[count] = (struct pollfd){ .fd = task->worker.fd, .events = POLLIN };
		tasks[count++] = task;
		deadline_ns = MIN(deadline_ns, task->worker.deadline_ns);
	}
	wait_until(round, fds, count, deadline_ns);

	/* We may have been stopped since, and a worker that finished meanwhile is not late. */
	uint64_t now = monotonic_ns();

	poll(fds, count, 0);
	for (size_t i = 0; i < count; i++) {
		if (fds[i].revents)
			worker_collect(&tasks[i]->worker, &tasks[i]->report);
		else if (now >= tasks[i]->worker.deadline_ns)
			worker_abandon(&tasks[i]->worker, SIGKILL, &tasks[i]->report);
		else
			continue;
		retire(round, tasks[i]);
	}
}

static void run_tasks(struct round *round, enum task_state from, size_t at_once)
{
	round->at_once = at_once;
	vec_each(task, &round->tasks)
		if (task->state == from)
			task->state = TASK_WAITING;
	for (start_together(round); round->running; start_waiting_tasks(round, NULL))
		wait_for_workers(round);
}

static bool any_left(const struct round *round)
{
	return vec_find(task, &round->tasks, task->state != TASK_GONE);
}

void job_capture(struct capture_job *job)
{
	struct round round = { .job = job, .occasion = occasion_new("request") };
	uint64_t due_ns = 0;

	round.occasion.looks_twice = !job->samples;
	round.occasion.interval_ns = job->interval_ns;
	catch_signals(&round);
	vec_each(pid, &job->targets.list)
		vec_push(&round.tasks, { .state = TASK_DONE, .pid = *pid });
	for (; round.occasion.sample <= MAX(job->samples, 1) && any_left(&round);
	     round.occasion.sample++) {
		while (monotonic_ns() < due_ns)
			wait_until(&round, NULL, 0, due_ns);
		due_ns = monotonic_ns() + job->interval_ns;
		run_tasks(&round, TASK_DONE, workers_for(round.tasks.count));
		run_tasks(&round, TASK_DEFERRED, 1);
	}
	free(round.tasks.items);
}
