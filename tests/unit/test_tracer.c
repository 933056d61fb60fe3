#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/target/tracer.h"
#include "tests/support/test.h"

enum { TOOK_SIGNAL = 42, PATIENCE_S = 20 };

static volatile sig_atomic_t alarm_has_rung;
static bool times_out, alarm_was_put_off;

/* Replaces the C library's, so that a signal always arrives between attaching and interrupting. */
long ptrace(enum __ptrace_request request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	pid_t tid = va_arg(arguments, pid_t);
	void *address = va_arg(arguments, void *);
	void *data = va_arg(arguments, void *);
	va_end(arguments);
	if (request == PTRACE_INTERRUPT) {
		kill(tid, SIGUSR1);
		waitid(P_PID, (id_t)tid, &(siginfo_t){ 0 }, WSTOPPED | WNOWAIT);
	}
	if (request == PTRACE_INTERRUPT && times_out) {
		raise(SIGALRM);
		alarm_was_put_off = !alarm_has_rung;
	}
	return syscall(SYS_ptrace, request, tid, address, data);
}

static void take_signal(int signal)
{
	(void)signal;
	_exit(TOOK_SIGNAL);
}

struct trial {
	pid_t child;
	bool resumes;
	int reported_signal;
};

static void *trace(void *context)
{
	struct trial *trial = context;
	struct attachment attachment = attachment_to(trial->child);
	struct traced_threads threads = { 0 };

	error_destroy(attachment.tracer.stop(&attachment.tracer, &threads));
	vec_each(thread, &threads.list)
		trial->reported_signal = thread->signal;
	if (trial->resumes)
		attachment.tracer.resume(&attachment.tracer);
	free(attachment.threads.items);
	free(threads.list.items);
	return NULL;
}

static void assert_signal_arrives(bool tracer_resumes)
{
	AUTO_CLOSE int read_end = -1;
	int ends[2], status;
	pthread_t tracer;

	assert_int_equal(pipe(ends), 0);
	read_end = ends[0];
	signal(SIGUSR1, take_signal);

	struct trial trial = { .child = fork(), .resumes = tracer_resumes };

	if (trial.child == 0) {
		sleep(PATIENCE_S);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	assert_true(trial.child > 0);
	pthread_create(&tracer, NULL, trace, &trial);
	pthread_join(tracer, NULL);
	/* To wait for the child while the tracer is still exiting could take its signal. */
	assert_int_equal(read(read_end, &status, 1), 0);
	waitpid(trial.child, &status, 0);
	assert_int_equal(trial.reported_signal, SIGUSR1);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), TOOK_SIGNAL);
}

TEST(an_intercepted_signal_is_passed_on)
{
	assert_signal_arrives(true);
}

TEST(an_intercepted_signal_survives_the_tracers_death)
{
	assert_signal_arrives(false);
}

static void note_alarm(int signal)
{
	alarm_has_rung = signal;
}

TEST(a_timeout_waits_until_interrupted_calls_are_restarted)
{
	signal(SIGALRM, note_alarm);
	times_out = true;
	assert_signal_arrives(true);
	assert_true(alarm_was_put_off);
	assert_true(alarm_has_rung);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_intercepted_signal_is_passed_on),
		cmocka_unit_test(an_intercepted_signal_survives_the_tracers_death),
		cmocka_unit_test(a_timeout_waits_until_interrupted_calls_are_restarted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
