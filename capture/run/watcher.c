#include "capture/run/watcher.h"

#include <limits.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/gpu/backend.h"
#include "capture/run/launch.h"
#include "capture/run/server.h"
#include "capture/run/triggers.h"
#include "capture/run/watchdog.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"

enum { FALLBACK_POLL_MS = 100, SIGNAL_EXIT_BASE = 128 };

struct watcher {
	const struct run_settings *settings;
	pid_t root;
	siginfo_t ending; /* of the command; all zeros until then */
	struct tasks tasks;
	struct relay relay;
	struct dumper dumper;
	struct triggers triggers;
	struct watchdog watchdog;
	struct server server;
};

/* The command stays a zombie, so that its pid is not reused and survives hand_over(). */
static void collect_children(struct watcher *watcher)
{
	const int peek = WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD;
	siginfo_t event = { 0 };

	waitid(P_PID, (id_t)watcher->root, &event, peek);
	if (event.si_pid && event.si_code != CLD_TRAPPED)
		watcher->ending = event;
	/* Reap adopted orphans. A ptrace stop ends the loop, since a capture must collect it. */
	while (!waitid(P_ALL, 0, &event, peek) && event.si_pid && event.si_code != CLD_TRAPPED &&
	       event.si_pid != watcher->root && event.si_pid != watcher->relay.witness)
		waitpid(event.si_pid, NULL, WNOHANG);
}

static void forward_signals(struct watcher *watcher)
{
	struct signal_tally due;

	while (relay_take_due(&watcher->relay, &due))
		if (due.signal != SIGUSR1 || triggers_on_request(&watcher->triggers))
			relay_forward(&watcher->relay, &due);
}

/* Abandons an overdue capture by exec'ing ourselves (see tasks.h). It prints nothing, since a full
 * stderr may be what blocks the capture. */
static void __attribute__((noreturn)) hand_over(struct watcher *watcher)
{
	struct command_line successor = command_line_of_successor(watcher->settings, watcher->root);
	sigset_t owed = relay_owed(&watcher->relay);

	/* SIGUSR1 was a request to us, and could end a command that is no longer watched. */
	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGUSR1 && sigismember(&owed, signal) == 1)
			kill(watcher->root, signal);
	relay_close(&watcher->relay);
	execv("/proc/self/exe", successor.words.items);
	_exit(EXIT_FAILURE);
}

static void sleep_until(struct watcher *watcher, uint64_t wake_ns)
{
	struct pollfd sources[] = { { watcher->triggers.listener, POLLIN, 0 },
				    { watcher->server.listener, POLLIN, 0 },
				    { watcher->relay.fd, POLLIN, 0 },
				    { watcher->tasks.wake_fd, POLLIN, 0 } };
	uint64_t left_ms = (wake_ns - MIN(wake_ns, monotonic_ns())) / NS_PER_MS + (wake_ns != 0);
	bool must_poll = watcher->relay.fd < 0 || watcher->tasks.wake_fd < 0;

	poll(sources, COUNT_OF(sources), (int)MIN(left_ms, must_poll ? FALLBACK_POLL_MS : INT_MAX));
	if (sources[0].revents)
		triggers_hear_notice(&watcher->triggers);
	if (sources[1].revents)
		server_answer(&watcher->server, &watcher->tasks);
}

/* Does all that is due, and sleeps until more is. It never waits for a file or for stderr, so
 * signals pass whatever becomes of a capture. False once all is over. */
static bool handle_events(struct watcher *watcher)
{
	bool is_busy = tasks_collect(&watcher->tasks);
	sigset_t received;

	relay_collect(&watcher->relay, &received);
	collect_children(watcher);
	if (!watcher->ending.si_pid)
		triggers_on_own_signals(&watcher->triggers, &received);
	if (monotonic_ns() >= triggers_hold_signals_until(&watcher->triggers))
		forward_signals(watcher);

	uint64_t wake_ns = triggers_poll(&watcher->triggers);
	uint64_t deadline_ns = tasks_next_deadline(&watcher->tasks);
	uint64_t report_ns = reporter_poll(watcher->dumper.reporter);

	if (monotonic_ns() >= deadline_ns)
		hand_over(watcher);
	wake_ns = MIN(wake_ns, MAX(relay_next_due(&watcher->relay),
				   triggers_hold_signals_until(&watcher->triggers)));
	if (watcher->ending.si_pid) {
		watchdog_end(&watcher->watchdog);
		if (!is_busy && !watcher->triggers.incidents.count)
			return false;
	} else if (!watcher->triggers.incidents.count) {
		relay_follow_stop(&watcher->relay);
	}
	sleep_until(watcher, MIN(wake_ns, MIN(deadline_ns, report_ns)));
	return true;
}

static void warn(struct error *error, const char *consequence)
{
	if (error)
		error_print(error_wrap(error, "%s", consequence));
}

/* Returns the socket that the catchers connect to, or -1. */
static int expect_catchers(const struct run_settings *settings, bool is_new,
			   struct preload *preload)
{
	static const char consequence[] = "crashes will leave no dump";
	int listener = settings->signals ? preload_listen() : -1;

	if (settings->signals && listener < 0)
		warn(error_errno("making a socket"), consequence);
	if (listener >= 0 && is_new)
		warn(preload_prepare(settings->signals, preload), consequence);
	if (settings->verbose)
		vec_each(variable, &preload->variables)
			error_print(error_new("environment: %s", *variable));
	return listener;
}

static void watch_until_end(struct watcher *watcher, char **argv)
{
	warn(relay_open(&watcher->relay, watcher->root, argv),
	     "dumps may fail, and a signal may reach the command twice");
	watchdog_start(&watcher->watchdog, &watcher->dumper);
	while (handle_events(watcher))
		continue;
	relay_close(&watcher->relay);
	server_close(&watcher->server);
	watchdog_deinit(&watcher->watchdog);
	triggers_deinit(&watcher->triggers);
	tasks_deinit(&watcher->tasks);
}

static bool has_children(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	return waitpid(-1, NULL, WNOHANG) == 0;
}

/* A shell leaves a loop or a script only if its command died of the Ctrl-C. */
static int exit_status_for(const siginfo_t *ending)
{
	sigset_t interrupt;

	if (ending->si_code == CLD_EXITED)
		return ending->si_status;
	if (ending->si_status == SIGINT) {
		sigemptyset(&interrupt);
		sigaddset(&interrupt, SIGINT);
		signal(SIGINT, SIG_DFL);
		raise(SIGINT);
		sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
	}
	return SIGNAL_EXIT_BASE + ending->si_status;
}

int watcher_run(const struct run_settings *settings, char *const *command, bool watch,
		struct reporter *reporter, char **argv)
{
	static const struct run_settings no_triggers;
	const struct run_settings *triggering = watch ? settings : &no_triggers;
	struct watcher watcher = { .settings = settings,
				   .root = settings->adopted,
				   .server = { .listener = -1, .handle = -1 } };
	struct preload preload = { 0 };
	int listener = expect_catchers(triggering, command, &preload);

	if (watch) {
		warn(server_open(&watcher.server), "`shmemcap PID` may be denied");
		/* Orphans then stay our descendants, which is what Yama asks of a tracer. */
		prctl(PR_SET_CHILD_SUBREAPER, 1L);
	}
	if (command && triggering->signals & ON_CRASH && settings->capture.attaches_cuda)
		gpu_backends_expect_faults();
	if (command) {
		struct job_launch launch = launch_child(command, &preload);

		launch_proceed(&launch, &preload);
		watcher.root = launch.child;
	}
	tasks_init(&watcher.tasks);
	watcher.dumper =
		(struct dumper){ triggering, watcher.root, &watcher.tasks, .reporter = reporter };
	watcher.triggers = triggers_create(&watcher.dumper, &watcher.relay, listener);
	watch_until_end(&watcher, argv);
	close_at(&listener);
	reporter_finish(reporter);
	gpu_backends_forget_faults();
	preload_finish(&preload, has_children());
	return exit_status_for(&watcher.ending);
}
