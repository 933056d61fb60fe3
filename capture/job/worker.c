#include "capture/job/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/run/remote.h"
#include "capture/snapshot/check.h"
#include "capture/snapshot/destination.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

enum { GATE_WAIT_MS = 2000, ABANDON_AFTER_NS = 1000000000 };

_Static_assert(sizeof(struct report) <= PIPE_BUF, "a report arrives whole or not at all");

void report_failure(struct report *report, struct error *error)
{
	report->outcome = error->code == ESRCH	   ? OUTCOME_SKIP :
			  error->code == ETIMEDOUT ? OUTCOME_TIMEOUT :
						     OUTCOME_FAIL;
	snprintf(report->summary.failure, sizeof(report->summary.failure), "%s", error->message);
	error_destroy(error);
}

static void pass_gate(const struct assignment *assignment)
{
	const struct gate *gate = assignment->gate;
	uint64_t timeout_ms = assignment->settings->timeout_ns / 1000000;

	if (!gate)
		return;
	close(gate->ends[1]);
	poll(&(struct pollfd){ .fd = gate->ends[0], .events = POLLIN }, 1,
	     (int)(timeout_ms ? MIN(timeout_ms / 4, GATE_WAIT_MS) : GATE_WAIT_MS));
}

static struct error *capture_here(const struct assignment *assignment,
				  struct snapshot_summary *summary)
{
	struct attachment attachment = attachment_to(assignment->target.pid);
	const struct snapshot_request request = { assignment->target, assignment->settings,
						  assignment->occasion, &attachment.tracer,
						  .output = assignment->output };
	CLEANUP(snapshot_destroy_at) struct live_snapshot *snapshot = NULL;
	struct error *error = snapshot_prepare(&request, &snapshot);

	pass_gate(assignment);
	TRY(error);
	TRY(snapshot_take_looks(snapshot));
	return destination_explain(snapshot_write(snapshot, summary));
}

/* A watcher may be allowed what we are not. */
static struct error *carry_out(const struct assignment *assignment,
			       struct snapshot_summary *summary)
{
	pid_t pid = assignment->target.pid;
	struct error *error = assignment->output ? capture_here(assignment, summary) :
						   capture_check(pid, summary);
	pid_t watcher = error && error->code == EPERM ? run_find_watcher(pid) : 0;

	if (!watcher)
		return error;
	error_destroy(error);
	if (!assignment->output)
		return NULL;
	return destination_explain(run_ask_capture(watcher, pid, assignment->settings_text,
						   &assignment->occasion, assignment->output->fd,
						   summary));
}

static void detach_from_parent(pid_t parent, uint64_t timeout_ns)
{
	uint64_t timeout_us = (timeout_ns + 999) / 1000;
	struct itimerval limit = { .it_value = { (time_t)(timeout_us / 1000000),
						 (suseconds_t)(timeout_us % 1000000) } };
	sigset_t none;

	signal(SIGTERM, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	signal(SIGTSTP, SIG_IGN);
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	setitimer(ITIMER_REAL, &limit, NULL);
	proc_set_oom_score(1000); /* if the host runs out of memory, we go before the job does */
}

static int work(const struct assignment *assignment, int out)
{
	struct report report = { .summary = { .identity = assignment->target,
					      .pe = assignment->target.rank } };
	struct error *error = carry_out(assignment, &report.summary);

	if (error)
		report_failure(&report, error);
	else if (*report.summary.failure)
		report.outcome = OUTCOME_PARTIAL;
	return write(out, &report, sizeof(report)) < 0;
}

struct error *worker_start(const struct assignment *assignment, struct worker *worker)
{
	const struct occasion *occasion = &assignment->occasion;
	uint64_t timeout_ns = assignment->settings->timeout_ns;
	pid_t parent = getpid();
	int ends[2];

	if (timeout_ns && occasion->looks_twice)
		timeout_ns += occasion->interval_ns;
	if (pipe2(ends, O_CLOEXEC))
		return error_errno("making a pipe");
	fflush(NULL);

	AUTO_CLOSE int write_end = ends[1];
	pid_t pid = fork();

	if (pid == 0) {
		detach_from_parent(parent, timeout_ns);
		exit(work(assignment, write_end));
	}
	if (pid < 0) {
		struct error *error = error_errno("starting a process");

		close(ends[0]);
		return error;
	}
	*worker = (struct worker){ pid, ends[0],
				   timeout_ns ? monotonic_ns() + timeout_ns + ABANDON_AFTER_NS :
						UINT64_MAX };
	return NULL;
}

static struct error *out_of_time(void)
{
	return error_coded(ETIMEDOUT, "the capture ran out of time, and the process was let go; "
				      "allow longer with --timeout");
}

void worker_collect(struct worker *worker, struct report *report)
{
	ssize_t got = read(worker->fd, report, sizeof(*report));
	int status = 0;

	waitpid(worker->pid, &status, 0);
	close(worker->fd);
	*worker = (struct worker){ 0 };
	if (WIFSIGNALED(status) && got != sizeof(*report))
		report_failure(report, WTERMSIG(status) == SIGALRM ?
					       out_of_time() :
					       error_new("the capture ended early (%s), and the "
							 "process was let go",
							 strsignal(WTERMSIG(status))));
	else if (got != sizeof(*report) || (WIFEXITED(status) && WEXITSTATUS(status)))
		report_failure(report,
			       error_new("the capture ended with status %d, and the process "
					 "was let go",
					 WEXITSTATUS(status)));
}

void worker_abandon(struct worker *worker, int signal, struct report *report)
{
	kill(worker->pid, signal);
	close(worker->fd);
	*worker = (struct worker){ 0 };
	report_failure(report, out_of_time());
}
