#include "capture/run/dumps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/run/backtrace.h"
#include "capture/run/members.h"
#include "capture/run/output.h"
#include "capture/snapshot/destination.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"

/* How long symbols and Python stacks may take to load while a termination signal waits. */
enum { URGENT_LOADING_NS = 400000000 };

#define say(...) error_print(error_new(__VA_ARGS__))

struct pending_dump {
	struct dumper *dumper;
	struct incident *incident;
	struct subject *subject;
	struct occasion occasion;
	/* Some GPUs allow one debug session at a time. A dump that finds it taken is tried again
	 * after the others. */
	bool may_retry, must_retry;
	pthread_t thread;

	struct identity identity;
	struct attachment attachment;
	struct output output;
	bool is_moved; /* to $TMPDIR */
	struct live_snapshot *snapshot;
	struct loading *late; /* a loading that took too long and is still running; or NULL */
};

void incident_add_subjects(struct incident *incident, const struct pids *pids)
{
	vec_each(pid, &pids->list)
		if (incident->subjects.count < PROCESSES_PER_TRIGGER_LIMIT)
			vec_push(&incident->subjects, { .pid = *pid, .trial_dump = -1 });
}

void incident_deinit(struct incident *incident)
{
	vec_each(subject, &incident->subjects)
		close_at(&subject->trial_dump);
	free(incident->subjects.items);
	vec_free_all(&incident->paths);
}

bool dumper_may_fire(struct dumper *dumper, enum trigger trigger)
{
	if (dumper->is_killing)
		return false;

	unsigned fired = dumper->fired[trigger]++, limit = dumper->settings->max_dumps;

	if (fired == limit)
		say("no more dumps of this kind: --max-dumps is %u", limit);
	return fired < limit;
}

static char *signal_name(int signal)
{
	static const char *const names[] = {
		[SIGHUP] = "HUP",   [SIGINT] = "INT",	[SIGQUIT] = "QUIT", [SIGILL] = "ILL",
		[SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
		[SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2", [SIGALRM] = "ALRM",
		[SIGTERM] = "TERM", [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
	};

	if ((size_t)signal < COUNT_OF(names) && names[signal])
		return xasprintf("SIG%s", names[signal]);
	return xasprintf("signal %d", signal);
}

static char *describe_cause(const struct run_settings *settings, const struct incident *incident)
{
	switch (incident->trigger) {
	case TRIGGER_REQUEST:
		return signal_name(SIGUSR1);
	case TRIGGER_AFTER:
		return xasprintf("still running after %g s", (double)settings->after_ns / 1e9);
	case TRIGGER_STALL:
		return xasprintf("stalled for %g s", (double)settings->stall_ns / 1e9);
	case TRIGGER_EXIT:
		return xstrdup("exits with a failure while its GPU has work");
	default:
		return signal_name(incident->signal);
	}
}

/* A crash cannot be captured again, so a dump that cannot be written in its place goes to $TMPDIR.
 * Prints and frees ERROR. */
static struct error *move_output(struct pending_dump *dump, struct error *error)
{
	error_print(error);
	output_close(&dump->output);
	dump->is_moved = true;
	return output_open_temporary(&dump->identity, &dump->output);
}

static struct error *open_output(const char *pattern, struct pending_dump *dump)
{
	struct error *error = output_open(pattern, &dump->identity, &dump->output);

	return error ? move_output(dump, error) : NULL;
}

static struct error *open_in_memory(struct pending_dump *dump)
{
	int fd = memfd_create("trial", MFD_CLOEXEC);

	if (fd < 0)
		return error_errno("making a file in memory");
	dump->output.file = (struct outfile){ .fd = fd, .path = xstrdup("memory") };
	return NULL;
}

struct loading {
	struct snapshot_request request;
	pthread_t thread;
	struct live_snapshot *snapshot;
};

static void *load(void *context)
{
	struct loading *loading = context;

	return snapshot_prepare(&loading->request, &loading->snapshot);
}

/* A job may need its termination signal soon, to save a checkpoint. So if loading is slow, the dump
 * does without Python stacks and libraries' objects. Frames still get their names afterwards. */
static struct error *prepare_urgently(struct pending_dump *dump, struct snapshot_request request)
{
	AUTO_FREE struct loading *loading = xcalloc(1, sizeof(*loading));
	struct timespec end = timespec_of_ns(clock_ns(CLOCK_REALTIME) + URGENT_LOADING_NS);
	void *error;

	loading->request = request;
	if (pthread_create(&loading->thread, NULL, load, loading) == 0) {
		if (pthread_timedjoin_np(loading->thread, &error, &end) == 0) {
			dump->snapshot = loading->snapshot;
			return error;
		}
		dump->late = TAKE(loading);
	}
	request.is_hurried = true;
	return snapshot_prepare(&request, &dump->snapshot);
}

static void discard_late_loading(struct pending_dump *dump)
{
	AUTO_FREE struct loading *late = TAKE(dump->late);
	void *error = NULL;

	if (late) {
		pthread_join(late->thread, &error);
		error_destroy(error);
		snapshot_destroy(late->snapshot);
	}
}

static struct error *prepare(struct pending_dump *dump)
{
	static const struct capture_settings minimal;
	const struct run_settings *settings = dump->dumper->settings;
	struct incident *incident = dump->incident;

	TRY(identity_read(dump->subject->pid, &dump->identity));

	struct snapshot_request request = {
		.target = dump->identity,
		.settings = incident->is_trial ? &minimal : &settings->capture,
		.occasion = dump->occasion,
		.tracer = &dump->attachment.tracer,
		.output = &dump->output.file,
		.is_cut_short = &incident->is_cut_short,
	};

	TRY(incident->is_trial ? open_in_memory(dump) : open_output(settings->output, dump));
	if (incident->trigger == TRIGGER_TERMINATION)
		return prepare_urgently(dump, request);
	return snapshot_prepare(&request, &dump->snapshot);
}

static bool is_ending(const struct incident *incident)
{
	return incident->trigger == TRIGGER_CRASH || incident->trigger == TRIGGER_EXIT;
}

static struct error *stop_and_prepare(struct pending_dump *dump)
{
	struct tracer *tracer = &dump->attachment.tracer;
	struct traced_threads threads = { 0 };
	/* Stop a dying process at once: another thread could end it, or destroy its queues. */
	struct error *error = is_ending(dump->incident) ? tracer->stop(tracer, &threads) : NULL;

	free(threads.list.items);
	error = error ?: prepare(dump);
	if (error)
		tracer->resume(tracer);
	return error;
}

static struct error *take_look(void *context)
{
	struct pending_dump *dump = context;

	dump->attachment = attachment_to(dump->subject->pid);
	dump->attachment.signalled = &dump->subject->signalled;
	if (!dump->snapshot)
		TRY(stop_and_prepare(dump));
	return snapshot_copy(dump->snapshot);
}

static bool is_to_pause(const struct pending_dump *dump)
{
	return dump->dumper->settings->then == THEN_PAUSE &&
	       dump->incident->trigger != TRIGGER_REQUEST && !dump->incident->is_trial;
}

static struct error *look_once(struct pending_dump *dump)
{
	TRY(tracer_run(take_look, dump));
	snapshot_read_running_gpu(dump->snapshot);
	return NULL;
}

static struct error *take_looks(struct pending_dump *dump)
{
	struct error *error = look_once(dump);

	if (!error && snapshot_wait_for_second_look(dump->snapshot))
		error = look_once(dump);
	if (is_to_pause(dump)) {
		dump->dumper->has_paused = true;
		kill(dump->subject->pid, SIGSTOP);
	}
	dump->incident->last_looks++;
	tasks_wake(dump->dumper->tasks);
	return error;
}

static struct error *write_unless_busy(struct pending_dump *dump, struct snapshot_summary *summary)
{
	TRY(destination_explain(snapshot_write(dump->snapshot, summary)));
	dump->must_retry = dump->may_retry && summary->gpu_was_busy;
	return NULL;
}

static struct error *write_and_publish(struct pending_dump *dump, struct snapshot_summary *summary)
{
	TRY(write_unless_busy(dump, summary));
	return dump->must_retry ? NULL : output_publish(&dump->output, summary);
}

static struct error *write_somewhere(struct pending_dump *dump, struct snapshot_summary *summary)
{
	struct error *error = write_and_publish(dump, summary);

	if (!error || dump->is_moved || snapshot_is_streamed(dump->snapshot))
		return error;
	TRY(move_output(dump, error));
	return write_and_publish(dump, summary);
}

static void print_cause(const struct pending_dump *dump)
{
	AUTO_FREE char *cause = describe_cause(dump->dumper->settings, dump->incident);
	const struct identity *identity = &dump->identity;

	if (identity->rank == UNKNOWN_RANK)
		say("%s (pid %d): %s", identity->program, dump->subject->pid, cause);
	else
		say("%s (pid %d, rank %" PRId64 "): %s", identity->program, dump->subject->pid,
		    identity->rank, cause);
	if (dump->snapshot && dump->incident->trigger == TRIGGER_CRASH)
		backtrace_print(snapshot_facts(dump->snapshot), dump->subject->signalled.tid);
}

static void print_result(struct dumper *dumper, const char *path,
			 const struct snapshot_summary *summary)
{
	AUTO_FREE char *figures = snapshot_summary_text(summary);
	uint64_t advice = hash_string(0, summary->advice);

	say("wrote %s (%s)", path, figures);
	if (*summary->failure)
		say("%s is incomplete: %s", path, summary->failure);
	if (*summary->advice && atomic_exchange(&dumper->last_advice, advice) != advice)
		say("%s", summary->advice);
}

/* Returns the dump's path, or NULL. */
static char *dump_and_print(struct pending_dump *dump)
{
	CLEANUP(error_destroy_at) struct error *error = take_looks(dump);
	struct snapshot_summary summary;
	pid_t pid = dump->subject->pid;

	if (dump->incident->is_trial) {
		if (error || dump->incident->is_cut_short)
			return NULL;
		error = write_unless_busy(dump, &summary);
		if (error || dump->must_retry)
			return NULL;
		dump->subject->trial_dump = fcntl(dump->output.file.fd, F_DUPFD_CLOEXEC, 0);
		return xasprintf("/proc/%d/fd/%d", getpid(), dump->subject->trial_dump);
	}
	error = error ?: write_somewhere(dump, &summary);
	if (dump->must_retry)
		return NULL;
	flockfile(stderr);
	print_cause(dump);
	if (error)
		say("no dump of pid %d: %s", pid, error->message);
	else
		print_result(dump->dumper, dump->output.file.path, &summary);
	if (is_to_pause(dump) && proc_live_thread(pid))
		say("pid %d on %s is stopped. Attach with `rocgdb -p %d` or `gdb -p %d`, or resume it "
		    "with `kill -CONT %d`",
		    pid, dump->identity.host, pid, pid, pid);
	funlockfile(stderr);
	return error ? NULL : xstrdup(dump->output.file.path);
}

static void *dump_subject(void *context)
{
	struct pending_dump *dump = context;
	struct tasks *tasks = dump->dumper->tasks;
	uint64_t timeout_ns = dump->dumper->settings->capture.timeout_ns;
	uint64_t deadline_ns = tasks_begin_deadline(
		tasks, timeout_ns ? timeout_ns + dump->incident->interval_ns : 0);
	char *path = dump_and_print(dump);

	dump->subject->has_dump = path;
	discard_late_loading(dump);
	snapshot_destroy(TAKE(dump->snapshot));
	output_close(&dump->output);
	tasks_end_deadline(tasks, deadline_ns);
	return path;
}

static void note_dump(struct dumper *dumper, struct incident *incident, char *path)
{
	if (!path)
		return;
	vec_push(&incident->paths, path);
	if (dumper->settings->report && !incident->is_trial)
		reporter_add(dumper->reporter, dumper->settings->dump_list, path);
}

void dumper_dump(struct dumper *dumper, struct incident *incident)
{
	static const char *const trigger_names[TRIGGER_COUNT] = {
		[TRIGGER_REQUEST] = "request", [TRIGGER_AFTER] = "after",
		[TRIGGER_STALL] = "stall",     [TRIGGER_TERMINATION] = "signal",
		[TRIGGER_CRASH] = "signal",    [TRIGGER_EXIT] = "exit",
	};
	struct occasion occasion = occasion_new(trigger_names[incident->trigger]);
	VEC(struct pending_dump) dumps = { 0 };
	VEC(void *) paths = { 0 };

	occasion.signal = incident->signal;
	occasion.looks_twice = incident->interval_ns;
	occasion.interval_ns = incident->interval_ns;
	vec_each(subject, &incident->subjects) {
		occasion.signalled_tid = incident->signal ? subject->signalled.tid : 0;
		vec_push(&dumps, { dumper, incident, subject, occasion,
				   .may_retry = incident->subjects.count > 1 && !incident->signal,
				   .identity.rank = UNKNOWN_RANK });
	}
	vec_each(dump, &dumps) {
		if (pthread_create(&dump->thread, NULL, dump_subject, dump)) {
			dump->thread = 0;
			dump->must_retry = true;
		}
	}
	vec_each(dump, &dumps)
		if (dump->thread)
			pthread_join(dump->thread, vec_push(&paths, NULL));
	vec_each(dump, &dumps) {
		if (dump->must_retry) {
			dump->may_retry = dump->must_retry = false;
			vec_push(&paths, dump_subject(dump));
		}
	}
	/* All at once, so that one report covers them. */
	pthread_mutex_lock(&dumper->reporter->lock);
	vec_each(path, &paths)
		note_dump(dumper, incident, *path);
	pthread_mutex_unlock(&dumper->reporter->lock);
	tasks_wake(dumper->tasks);
	free(dumps.items);
	free(paths.items);
}

void dumper_kill_job(struct dumper *dumper, const char *reason)
{
	enum { ROUNDS = 3 }; /* a process may start another before it is killed */

	dumper->is_killing = true;
	for (unsigned round = 0; round < ROUNDS; round++) {
		CLEANUP(pids_deinit) struct pids pids = job_processes(dumper->root);

		vec_each(pid, &pids.list)
			kill(*pid, SIGKILL);
	}
	say("killed the job, %s", reason);
}
