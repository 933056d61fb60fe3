#include "capture/run/watcher.h"

#include <limits.h>
#include <poll.h>

#include "capture/run/dumps.h"
#include "capture/run/launch.h"
#include "capture/run/relay.h"
#include "capture/run/server.h"
#include "capture/snapshot/snapshot.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"

enum { NS_PER_MS = 1000000, BLIND_WAIT_MS = 100 };

struct watcher {
	const struct run_settings *settings;
	char **argv;
	bool is_watching;
	struct job_launch launch; /* all zeros if the command is adopted */
	struct error *obstacle;	  /* to watching the command */
	struct tracees tracees;
	struct relay relay;
	struct triggers triggers;
	struct dumper dumper;
	struct server server;
	struct deadline deadline;
};

static enum signal_fate on_signal(struct tracees *tracees, struct watched_thread *thread,
				  const siginfo_t *info)
{
	struct watcher *watcher = CONTAINER_OF(tracees, struct watcher, tracees);

	if (thread->process->pid == tracees->root)
		relay_note_at_root(&watcher->relay, info);
	return triggers_on_signal(&watcher->triggers, thread, info);
}

static bool dumps_are_pending(const struct watcher *watcher)
{
	return watcher->triggers.due_ns != UINT64_MAX;
}

static void write_dumps(struct watcher *watcher)
{
	struct incident incident = triggers_take(&watcher->triggers);

	watcher->deadline.owed = relay_owed(&watcher->relay);
	dumper_handle(&watcher->dumper, &incident);
	triggers_end(&watcher->triggers, &incident);
}

/* True if it did anything. */
static bool forward_signals(struct watcher *watcher)
{
	struct relay *relay = &watcher->relay;
	bool has_acted = false;
	struct signal_tally due;

	while (!dumps_are_pending(watcher) && relay_take_due(relay, &due)) {
		bool is_wanted = due.signal != SIGUSR1 || triggers_on_request(&watcher->triggers);

		if (dumps_are_pending(watcher))
			write_dumps(watcher);
		if (is_wanted && !watcher->tracees.root_has_exited)
			relay_forward(relay, &due);
		has_acted = true;
	}
	if (relay->stop_signal && !relay->tallies.count && !dumps_are_pending(watcher) &&
	    tracees_root_is_stopped(&watcher->tracees))
		relay_stop_self(relay);
	return has_acted;
}

static void sleep_until(struct watcher *watcher, uint64_t wake_ns)
{
	struct pollfd sources[] = { { watcher->relay.fd, POLLIN, 0 },
				    { watcher->server.listener, POLLIN, 0 } };
	uint64_t left_ms = (wake_ns - MIN(wake_ns, monotonic_ns())) / NS_PER_MS + (wake_ns != 0);

	poll(sources, COUNT_OF(sources),
	     (int)MIN(left_ms, watcher->relay.fd < 0 ? BLIND_WAIT_MS : INT_MAX));
	if (sources[1].revents) {
		watcher->deadline.owed = relay_owed(&watcher->relay);
		server_answer(&watcher->server, &watcher->tracees, &watcher->deadline);
	}
}

/* Does all that is due, and returns when more will be. */
static uint64_t take_turn(struct watcher *watcher)
{
	sigset_t received;

	relay_collect(&watcher->relay, &received);
	watcher->tracees.bystander = watcher->relay.witness;
	triggers_on_own_signals(&watcher->triggers, &received);

	bool has_more = tracees_poll(&watcher->tracees);

	if (watcher->tracees.root_has_exited)
		return 0;

	uint64_t wake_ns = triggers_poll(&watcher->triggers);

	if (monotonic_ns() >= watcher->triggers.due_ns) {
		write_dumps(watcher);
		return 0;
	}
	has_more |= forward_signals(watcher);
	tracees_sweep(&watcher->tracees);
	if (!dumps_are_pending(watcher))
		wake_ns = MIN(wake_ns, relay_next_due(&watcher->relay));

	uint64_t report_ns = reporter_poll(watcher->dumper.reporter);

	return has_more ? 0 : MIN(wake_ns, report_ns);
}

/* What outlives the command is let go before we wait for anything. */
static void wind_up(struct watcher *watcher)
{
	while (dumps_are_pending(watcher))
		write_dumps(watcher);
	for (size_t i = 0; i < watcher->tracees.processes.count; i++)
		process_release(watcher->tracees.processes.items[i], false);
	relay_close(&watcher->relay);
	server_close(&watcher->server);
	triggers_deinit(&watcher->triggers);
	tracees_deinit(&watcher->tracees);
	command_line_deinit(&watcher->deadline.successor);
}

static struct error *take_charge(struct watcher *watcher)
{
	if (watcher->launch.child) {
		if (watcher->is_watching)
			TRY(tracees_seize(&watcher->tracees, watcher->launch.child));
		launch_proceed(&watcher->launch);
	} else if (watcher->is_watching) {
		tracees_adopt(&watcher->tracees);
	}
	return NULL;
}

/* All that uses ptrace, which belongs to one thread. */
static void watch_job(struct deadline *deadline)
{
	static const struct run_settings no_triggers;
	struct watcher *watcher = CONTAINER_OF(deadline, struct watcher, deadline);
	pid_t root = watcher->tracees.root;

	watcher->obstacle = take_charge(watcher);
	if (watcher->obstacle)
		return;

	struct error *error = relay_open(&watcher->relay, root, watcher->argv);

	if (error)
		error_print(error_wrap(error, "a signal may reach the command twice"));
	watcher->triggers = triggers_create(watcher->is_watching ? watcher->settings : &no_triggers,
					    &watcher->tracees);
	deadline->root = root;
	deadline->successor = command_line_of_successor(watcher->settings, root);
	while (!watcher->tracees.root_has_exited)
		sleep_until(watcher, take_turn(watcher));
	wind_up(watcher);
}

int watcher_run(const struct run_settings *settings, char *const *command, bool watch,
		struct reporter *reporter, char **argv)
{
	struct watcher watcher = {
		.settings = settings,
		.argv = argv,
		.is_watching = watch,
		.tracees.on_signal = on_signal,
		.dumper = { settings, &watcher.tracees, reporter, &watcher.deadline,
			    occasion_new("").capture_id, 0 },
		.server = { .listener = -1, .handle = -1 },
	};
	struct error *error = watch ? server_open(&watcher.server) : NULL;

	if (error)
		error_print(error);
	if (command)
		watcher.launch = launch_child(command);
	watcher.tracees.root = command ? watcher.launch.child : settings->adopted;
	deadline_supervise(&watcher.deadline, watch_job);
	if (watcher.obstacle)
		launch_unwatched(&watcher.launch, watcher.obstacle);
	return watcher.tracees.exit_status;
}
