#include "capture/run/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/target/disposition.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

enum { SIGNALS_PER_READ = 64, RETRY_NS = 5000000 };

/* It changes its name, so that `pkill shmemcap` misses it as it misses the command. */
static void __attribute__((noreturn)) run_witness(char **argv, const int ready[2])
{
	sigset_t none;
	char byte;

	prctl(PR_SET_NAME, "signal-witness");
	memset(program_invocation_name, 0, strlen(program_invocation_name));
	for (; *argv; argv++)
		memset(*argv, 0, strlen(*argv));
	close(STDERR_FILENO);
	close(ready[1]);
	sigemptyset(&none);
	if (read(ready[0], &byte, 1) == 1)
		for (;;)
			sigsuspend(&none);
	_exit(EXIT_SUCCESS);
}

static struct error *start_witness(struct relay *relay, char **argv)
{
	int ready[2];

	if (pipe2(ready, O_CLOEXEC))
		return error_errno("making a pipe");

	AUTO_CLOSE __attribute__((unused)) int read_end = ready[0];
	AUTO_CLOSE int write_end = ready[1];
	pid_t pid = fork();

	if (pid == 0)
		run_witness(argv, ready);
	if (pid < 0 || ptrace(PTRACE_SEIZE, pid, NULL, (long)PTRACE_O_EXITKILL) ||
	    write(write_end, "", 1) != 1)
		return error_errno("starting a process under ptrace");
	relay->witness = pid;
	return NULL;
}

struct error *relay_open(struct relay *relay, pid_t root, char **argv)
{
	sigset_t all;

	sigfillset(&all);
	*relay = (struct relay){ .fd = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC),
				 .root = root };
	return relay->fd < 0 ? error_errno("signalfd") : start_witness(relay, argv);
}

void relay_close(struct relay *relay)
{
	if (relay->witness) {
		kill(relay->witness, SIGKILL);
		for (int status = 0; waitpid(relay->witness, &status, 0) > 0 && WIFSTOPPED(status);)
			continue;
	}
	close_at(&relay->fd);
	free(relay->tallies.items);
}

static struct signal_tally *tally_of(struct relay *relay, int signal, pid_t sender)
{
	vec_each(tally, &relay->tallies)
		if (tally->signal == signal && tally->sender == sender)
			return tally;
	return vec_push(
		&relay->tallies,
		{ .signal = signal, .sender = sender, .due_ns = monotonic_ns() + GATHER_NS });
}

static bool is_job_control_stop(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* As in the kernel, a stop and a continue cancel one another. */
static void note_job_control(struct relay *relay, int signal)
{
	if (signal != SIGCONT && !is_job_control_stop(signal))
		return;
	relay->stop_signal = signal == SIGCONT ? 0 : signal;
	vec_each(tally, &relay->tallies)
		if (signal == SIGCONT ? is_job_control_stop(tally->signal) :
					tally->signal == SIGCONT)
			tally->received = 0;
}

/* Our own SIGCHLD, SIGPIPE and the like are not the command's. */
static void note_received(struct relay *relay, const struct signalfd_siginfo *info,
			  sigset_t *received)
{
	int signal = (int)info->ssi_signo;

	if ((signal == SIGCHLD && info->ssi_code > 0) || (pid_t)info->ssi_pid == getpid())
		return;

	struct signal_tally *tally = tally_of(relay, signal, (pid_t)info->ssi_pid);

	/* Each queued value is passed on, in order. */
	if (tally->has_value && tally->value.sival_ptr != (void *)(uintptr_t)info->ssi_ptr)
		tally = vec_push(&relay->tallies, { .signal = signal, .due_ns = tally->due_ns });
	tally->received++;
	tally->has_value = info->ssi_code == SI_QUEUE;
	tally->value.sival_ptr = (void *)(uintptr_t)info->ssi_ptr;
	note_job_control(relay, signal);
	sigaddset(received, signal);
}

static void read_witness(struct relay *relay)
{
	siginfo_t info;

	for (int status; relay->witness && waitpid(relay->witness, &status, WNOHANG) > 0;) {
		if (!WIFSTOPPED(status)) {
			relay->witness = 0;
			return;
		}
		if (status >> 16 == 0 &&
		    ptrace(PTRACE_GETSIGINFO, relay->witness, NULL, &info) == 0)
			tally_of(relay, info.si_signo, info.si_pid)->at_witness++;
		ptrace(PTRACE_CONT, relay->witness, NULL, NULL);
	}
}

void relay_collect(struct relay *relay, sigset_t *received)
{
	struct signalfd_siginfo infos[SIGNALS_PER_READ];
	ssize_t size = read(relay->fd, infos, sizeof(infos));

	sigemptyset(received);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*infos); i++)
		note_received(relay, &infos[i], received);
	read_witness(relay);
}

void relay_note_at_root(struct relay *relay, const siginfo_t *info)
{
	if ((info->si_code != SI_USER && info->si_code != SI_KERNEL) || info->si_pid == getpid())
		return;
	tally_of(relay, info->si_signo, info->si_pid)->at_root++;
}

uint64_t relay_next_due(const struct relay *relay)
{
	return relay->tallies.count ? relay->tallies.items[0].due_ns : UINT64_MAX;
}

/* Whether a signal has woken the witness, which on a busy machine may not have run yet. */
static bool witness_has_more(const struct relay *relay)
{
	struct proc_status status;

	return relay->witness && proc_read_status(relay->witness, &status) && status.state != 'S';
}

/* A command that has left our process group misses what is sent to the group. */
static unsigned missed_by_root(const struct relay *relay, const struct signal_tally *tally)
{
	unsigned seen = getpgid(relay->root) == getpgrp() ? tally->at_witness : 0;

	return tally->received - MIN(tally->received, MAX(seen, tally->at_root));
}

sigset_t relay_owed(const struct relay *relay)
{
	sigset_t owed;

	sigemptyset(&owed);
	vec_each(tally, &relay->tallies)
		if (missed_by_root(relay, tally))
			sigaddset(&owed, tally->signal);
	return owed;
}

bool relay_take_due(struct relay *relay, struct signal_tally *due)
{
	while (relay_next_due(relay) <= monotonic_ns()) {
		struct signal_tally *first = relay->tallies.items;

		if (witness_has_more(relay)) {
			first->due_ns = monotonic_ns() + RETRY_NS;
			break;
		}
		*due = *first;
		memmove(first, first + 1, --relay->tallies.count * sizeof(*first));
		due->received = missed_by_root(relay, due);
		if (due->received)
			return true;
	}
	return false;
}

void relay_forward(const struct relay *relay, const struct signal_tally *due)
{
	for (unsigned i = 0; i < due->received; i++) {
		if (due->has_value)
			sigqueue(relay->root, due->signal, due->value);
		else
			send_to_main_thread(relay->root, due->signal, false);
	}
}

static bool is_in_foreground(void)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return tcgetpgrp(terminal) == getpgrp();
}

void relay_follow_stop(struct relay *relay)
{
	siginfo_t event = { 0 };
	sigset_t stop, pending;

	waitid(P_PID, (id_t)relay->root, &event, WSTOPPED | WNOHANG | WNOWAIT);
	if (relay->tallies.count || event.si_code != CLD_STOPPED)
		return;
	/* An editor takes Ctrl-Z as a key, and stops itself. */
	if (!relay->stop_signal && event.si_status == SIGTSTP && is_in_foreground())
		relay->stop_signal = SIGTSTP;
	if (!relay->stop_signal)
		return;
	sigemptyset(&stop);
	sigaddset(&stop, relay->stop_signal);
	sigpending(&pending);
	if (relay->stop_signal != SIGTSTP && is_in_foreground()) {
		/* `fg` came before we could stop, so the shell sends no SIGCONT. */
		kill(0, SIGCONT);
	} else if (!sigismember(&pending, SIGCONT)) {
		raise(relay->stop_signal);
		pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
		pthread_sigmask(SIG_BLOCK, &stop, NULL);
	}
	relay->stop_signal = 0;
}
