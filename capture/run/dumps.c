#include "capture/run/dumps.h"

#include <inttypes.h>
#include <unistd.h>

#include "capture/run/backtrace.h"
#include "capture/run/output.h"
#include "capture/snapshot/destination.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"

/* So many snapshots are held in memory at once, which keeps them close in time. */
enum { BATCH_SIZE = 16 };

#define say(...) error_print(error_new(__VA_ARGS__))

struct pending_dump {
	const struct subject *subject;
	struct identity identity;
	unsigned sample;
	struct output output;
	bool is_moved;
	struct live_snapshot *snapshot;
	struct error *error;
};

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

static char *describe_cause(const struct run_settings *settings, const struct cause *cause)
{
	switch (cause->trigger) {
	case TRIGGER_REQUEST:
		return signal_name(SIGUSR1);
	case TRIGGER_AFTER:
		return xasprintf("still running after %g s", (double)settings->after_ns / 1e9);
	case TRIGGER_STALL:
		return xasprintf("GPU queues stalled for %g s", (double)settings->stall_ns / 1e9);
	default:
		return signal_name(cause->signal);
	}
}

/* The moment will not come again, so a dump that cannot go where it should goes elsewhere. Takes
 * ERROR, which says why. */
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

static struct error *prepare(const struct dumper *dumper, struct pending_dump *dump)
{
	static const char *const trigger_names[TRIGGER_COUNT] = {
		[TRIGGER_REQUEST] = "request", [TRIGGER_AFTER] = "after",
		[TRIGGER_STALL] = "stall",     [TRIGGER_TERMINATION] = "signal",
		[TRIGGER_CRASH] = "signal",
	};
	struct watched_process *process = dump->subject->process;
	const struct cause *cause = &dump->subject->cause;

	TRY(identity_read(process->pid, &dump->identity));

	struct snapshot_request request = { dump->identity, &dumper->settings->capture,
					    occasion_new(trigger_names[cause->trigger]),
					    &process->tracer, &dump->output.file };

	request.occasion.capture_id = dumper->capture_id;
	request.occasion.sample = dump->sample = ++process->dump_count;
	request.occasion.signal = cause->signal;
	request.occasion.signalled_tid = cause->tid;
	TRY(open_output(dumper->settings->output, dump));
	return snapshot_prepare(&request, &dump->snapshot);
}

static void give_advice(struct dumper *dumper, const char *advice)
{
	uint64_t hash = hash_string(0, advice);

	if (*advice && hash != dumper->last_advice) {
		say("%s", advice);
		dumper->last_advice = hash;
	}
}

static struct error *write_and_publish(struct pending_dump *dump, struct snapshot_summary *summary)
{
	TRY(destination_explain(snapshot_write(dump->snapshot, summary)));
	return output_publish(&dump->output, summary, dump->sample);
}

static struct error *write_somewhere(struct pending_dump *dump, struct snapshot_summary *summary)
{
	struct error *error = write_and_publish(dump, summary);

	if (!error || dump->is_moved || snapshot_is_streamed(dump->snapshot))
		return error;
	TRY(move_output(dump, error));
	return write_and_publish(dump, summary);
}

static struct error *write_dump(struct dumper *dumper, struct pending_dump *dump)
{
	struct snapshot_summary summary;
	struct error *error = write_somewhere(dump, &summary);

	if (dump->subject->cause.trigger == TRIGGER_CRASH)
		backtrace_print(snapshot_facts(dump->snapshot), dump->subject->cause.tid);
	TRY(error);

	AUTO_FREE char *figures = snapshot_summary_text(&summary);

	say("wrote %s (%s)", dump->output.file.path, figures);
	if (*summary.failure)
		say("%s is incomplete: %s", dump->output.file.path, summary.failure);
	give_advice(dumper, summary.advice);
	if (dumper->settings->report)
		reporter_add(dumper->reporter, dumper->settings->dump_list, dump->output.file.path);
	return NULL;
}

static void finish(struct dumper *dumper, struct pending_dump *dump)
{
	AUTO_FREE char *cause = describe_cause(dumper->settings, &dump->subject->cause);
	pid_t pid = dump->subject->process->pid;

	if (dump->identity.rank == UNKNOWN_RANK)
		say("%s (pid %d): %s", dump->identity.program, pid, cause);
	else
		say("%s (pid %d, rank %" PRId64 "): %s", dump->identity.program, pid,
		    dump->identity.rank, cause);
	if (!dump->error)
		dump->error = write_dump(dumper, dump);
	if (dump->error)
		error_print(error_wrap(dump->error, "no dump of pid %d", pid));
	snapshot_destroy(dump->snapshot);
	output_close(&dump->output);
}

static void dump_batch(struct dumper *dumper, const struct subject *subjects, size_t count)
{
	AUTO_FREE struct pending_dump *dumps = xcalloc(count, sizeof(*dumps));

	deadline_set(dumper->deadline, dumper->settings->capture.timeout_ns * count);
	for (size_t i = 0; i < count; i++) {
		dumps[i].subject = &subjects[i];
		dumps[i].identity.rank = UNKNOWN_RANK;
		dumps[i].error = prepare(dumper, &dumps[i]);
	}
	for (size_t i = 0; i < count; i++)
		if (!dumps[i].error)
			dumps[i].error = snapshot_copy(dumps[i].snapshot);
	for (size_t i = 0; i < count; i++) {
		finish(dumper, &dumps[i]);
		tracees_poll(dumper->tracees);
	}
	deadline_cancel(dumper->deadline);
}

/* A launcher ends the other ranks as soon as one dies, so they get time for their dumps. */
static void kill_job(const struct tracees *tracees, uint64_t not_before_ns)
{
	usleep((useconds_t)((not_before_ns - MIN(not_before_ns, monotonic_ns())) / 1000));
	vec_each(process, &tracees->processes)
		if ((*process)->threads.count)
			kill((*process)->pid, SIGKILL);
	if (!tracees->root_has_exited)
		kill(tracees->root, SIGKILL);
	say("killed the job, as --then=kill asks");
}

static void pause_process(struct watched_process *process)
{
	struct identity identity;
	CLEANUP(error_destroy_at) struct error *gone = identity_read(process->pid, &identity);

	process_release(process, true);
	if (!gone)
		say("pid %d on %s is stopped. Attach with `rocgdb -p %d` or `gdb -p %d`, or resume it "
		    "with `kill -CONT %d`",
		    process->pid, identity.host, process->pid, process->pid, process->pid);
}

/* A process that must not run on is held from the start: another thread could end it. */
static bool must_hold(const struct dumper *dumper, const struct subject *subject)
{
	return subject->cause.trigger == TRIGGER_CRASH ||
	       (subject->cause.trigger != TRIGGER_REQUEST &&
		dumper->settings->then != THEN_CONTINUE);
}

void dumper_handle(struct dumper *dumper, const struct incident *incident)
{
	enum afterwards then = dumper->settings->then;
	size_t count = incident->subjects.count;

	vec_each(subject, &incident->subjects)
		if (must_hold(dumper, subject))
			process_freeze(subject->process);
	for (size_t done = 0; done < count; done += BATCH_SIZE)
		dump_batch(dumper, incident->subjects.items + done, MIN(count - done, BATCH_SIZE));
	if (then == THEN_KILL && incident->gravest > TRIGGER_REQUEST)
		kill_job(dumper->tracees, incident->others_done_ns);
	vec_each(subject, &incident->subjects) {
		if (!must_hold(dumper, subject))
			continue;
		if (then == THEN_PAUSE)
			pause_process(subject->process);
		process_thaw(subject->process);
	}
}
