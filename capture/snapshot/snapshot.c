#include "capture/snapshot/snapshot.h"

#include <unistd.h>

#include "capture/snapshot/look.h"
#include "capture/snapshot/repeats.h"
#include "capture/snapshot/stream.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

#define RESUMED_EARLY                                                                           \
	"the output did not keep up, so the process was resumed early, and part of its memory " \
	"was read while it ran"

/* How soon the wait between two looks notices that it is cut short. */
#define SLICE_NS UINT64_C(100000000)

struct live_snapshot {
	struct look_context context;
	struct look *look, *earlier;	       /* the latter may be NULL */
	atomic_uint_fast64_t resumed_early_ns; /* 0 unless a stream outlasted the pause */
	char progress_label[48];
	struct progress progress;
	struct stream stream;
};

struct occasion occasion_new(const char *trigger)
{
	uint64_t id =
		hash_mix(hash_mix(monotonic_ns(), clock_ns(CLOCK_REALTIME)), (uint64_t)getpid());
	struct occasion occasion = { .capture_id = id >> 1, .sample = 1 };

	snprintf(occasion.trigger, sizeof(occasion.trigger), "%s", trigger);
	return occasion;
}

/* An attach borrows the main thread, which may hold any lock if a signal has just struck it. */
static const char *why_not_attach(const struct snapshot_request *request)
{
	if (!request->settings->attaches_cuda)
		return "; --attach-cuda reads it, at some risk to the job";
	return request->occasion.signalled_tid == request->target.pid ?
		       ", since its main thread is handling the signal" :
		       NULL;
}

static void read_running_gpu(struct look *look)
{
	gpu_part_read_running(&look->gpu, &look->live, why_not_attach(&look->context->request),
			      &look->problems);
}

void snapshot_read_running_gpu(struct live_snapshot *snapshot)
{
	read_running_gpu(snapshot->look);
}

/* Reading such a GPU disturbs the host's threads and takes a while, so it is kept out of the time
 * between two looks. But a dump that may be written in the pause needs it before, and a process
 * that a signal may end gets its quick look at the host first. */
static void read_gpu_if_due_before_pause(struct look *look)
{
	const struct snapshot_request *request = &look->context->request;

	if (look->is_earlier ?
		    !request->occasion.signal :
		    request->settings->memory >= MEMORY_HEAP || request->settings->inclusions.count)
		read_running_gpu(look);
}

struct error *snapshot_prepare(const struct snapshot_request *request,
			       struct live_snapshot **prepared)
{
	CLEANUP(snapshot_destroy_at) struct live_snapshot *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->context.request = *request;
	snapshot->stream.output = request->output;
	TRY(look_prepare(&snapshot->context, &snapshot->look));
	snapshot->look->is_earlier = request->occasion.looks_twice;
	read_gpu_if_due_before_pause(snapshot->look);
	*prepared = TAKE(snapshot);
	return NULL;
}

static void assemble(struct live_snapshot *snapshot)
{
	struct dump_contents *contents = &snapshot->look->contents;

	look_assemble(snapshot->look);
	if (snapshot->earlier) {
		look_assemble(snapshot->earlier);
		drop_repeated_frames(&snapshot->earlier->facts, &snapshot->look->facts);
		contents->earlier_look = &snapshot->earlier->contents;
	}
	snprintf(snapshot->progress_label, sizeof(snapshot->progress_label),
		 "Writing the dump of pid %d", snapshot->context.request.target.pid);
	progress_begin(&snapshot->progress, snapshot->progress_label, 0);
	contents->frame_cache = snapshot->context.request.settings->frame_cache;
	contents->progress = &snapshot->progress;
	snapshot->stream.contents = contents;
}

static void add_late_facts(void *context, struct facts *facts)
{
	const struct live_snapshot *snapshot = context;
	uint64_t early_ns = snapshot->resumed_early_ns;

	FACT(facts, "snapshots",
	     FACT_INT("pause_ns",
		      (early_ns ? early_ns : monotonic_ns()) - snapshot->look->pause_start_ns));
	if (early_ns)
		FACT(facts, "problems", FACT_TEXT("part", "memory"),
		     FACT_TEXT("message", RESUMED_EARLY));
}

static void stream_in_pause(struct live_snapshot *snapshot)
{
	struct look *look = snapshot->look;

	assemble(snapshot);
	look->contents.finish = add_late_facts;
	look->contents.context = snapshot;
	if (stream_while_flowing(&snapshot->stream))
		return;
	snapshot->resumed_early_ns = monotonic_ns();
	summary_advise(&look->summary, RESUMED_EARLY);
}

static struct error *stop_and_copy(struct live_snapshot *snapshot)
{
	struct tracer *tracer = snapshot->context.request.tracer;
	struct look *look = snapshot->look;
	struct traced_threads threads = { 0 };

	look->pause_start_ns = monotonic_ns();

	struct error *error = tracer->stop(tracer, &threads) ?: look_copy(look, &threads);

	if (!error && look->contents.ranges.count)
		stream_in_pause(snapshot);

	struct error *unreleased = gpu_part_resume(&look->gpu);

	tracer->resume(tracer);
	look->summary.pause_ns = MAX(look->summary.pause_ns, monotonic_ns() - look->pause_start_ns);
	free(threads.list.items);
	if (unreleased)
		summary_fail(&look->summary, unreleased->message);
	error_destroy(unreleased);
	return error;
}

/* The first look is all that there will be. Takes REASON. */
static void settle_for_first_look(struct live_snapshot *snapshot, struct error *reason)
{
	const struct capture_settings *settings = snapshot->context.request.settings;
	struct look *look = snapshot->look;

	look->is_earlier = false;
	if (settings->memory == MEMORY_MINIMAL && !settings->inclusions.count)
		problem_advise(&look->problems, "process",
			       error_wrap(reason, "there was no second look"));
	else
		problem_fail(&look->problems, "process",
			     error_wrap(reason, "there was no second look, so the dump holds only "
						"what --memory=minimal keeps"));
}

struct error *snapshot_copy(struct live_snapshot *snapshot)
{
	struct error *error = stop_and_copy(snapshot);

	if (!snapshot->earlier)
		return error;
	if (!error && snapshot->look->live.has_gone && !snapshot_is_streamed(snapshot))
		error = proc_gone();
	if (error) {
		look_destroy(snapshot->look);
		snapshot->look = TAKE(snapshot->earlier);
		settle_for_first_look(snapshot, error);
	}
	return NULL;
}

static bool is_cut_short(const struct live_snapshot *snapshot)
{
	const atomic_bool *flag = snapshot->context.request.is_cut_short;

	return flag && *flag;
}

static struct error *prepare_second_look(struct live_snapshot *snapshot, struct look **prepared)
{
	CLEANUP(look_destroy_at) struct look *look = NULL;

	if (!is_cut_short(snapshot))
		TRY(look_prepare(&snapshot->context, &look));
	if (!look || is_cut_short(snapshot))
		return error_new("the job's signal could not wait for it");
	read_gpu_if_due_before_pause(look);
	*prepared = TAKE(look);
	return NULL;
}

bool snapshot_wait_for_second_look(struct live_snapshot *snapshot)
{
	struct look *first = snapshot->look, *second = NULL;

	if (!first->is_earlier)
		return false;

	host_process_start_watch(first->host);

	uint64_t due_ns = monotonic_ns() + snapshot->context.request.occasion.interval_ns;

	/* Now, since it reads what the threads wait for from the running process. */
	look_describe_host(first);
	while (monotonic_ns() < due_ns && !is_cut_short(snapshot))
		host_process_watch_until(first->host, MIN(due_ns, monotonic_ns() + SLICE_NS));
	host_process_end_watch(first->host);

	struct error *error = prepare_second_look(snapshot, &second);

	if (!second) {
		settle_for_first_look(snapshot, error);
		return false;
	}
	host_process_follow(second->host, first->host);
	snapshot->earlier = first;
	snapshot->look = second;
	return true;
}

static struct error *copy_look(void *snapshot)
{
	return snapshot_copy(snapshot);
}

struct error *snapshot_take_looks(struct live_snapshot *snapshot)
{
	do {
		TRY(tracer_run(copy_look, snapshot));
		snapshot_read_running_gpu(snapshot);
	} while (snapshot_wait_for_second_look(snapshot));
	return NULL;
}

bool snapshot_is_streamed(const struct live_snapshot *snapshot)
{
	return snapshot->look->contents.finish;
}

/* A first look that lacks a part leaves it unknown whether that part moves. */
static void sum_up_earlier_look(const struct snapshot_summary *earlier,
				struct snapshot_summary *summary)
{
	summary->pause_ns = MAX(summary->pause_ns, earlier->pause_ns);
	summary->gpu_was_busy |= earlier->gpu_was_busy;
	if (*earlier->failure && !*summary->failure) {
		AUTO_FREE char *failure = xasprintf("at the first look, %s", earlier->failure);

		summary_fail(summary, failure);
	}
}

struct error *snapshot_write(struct live_snapshot *snapshot, struct snapshot_summary *summary)
{
	struct look *look = snapshot->look;

	look->is_earlier = false;
	if (!snapshot->stream.contents)
		assemble(snapshot);
	TRY(stream_finish(&snapshot->stream));
	if (snapshot_is_streamed(snapshot) && look->live.has_gone && !*look->summary.failure)
		summary_fail(&look->summary, "the process exited while its memory was being "
					     "read, so the dump lacks part of it");
	*summary = look->summary;
	if (look->gpu.session && look->gpu.session->core && look->gpu.session->pe >= 0)
		summary->pe = look->gpu.session->pe;
	summary->size = snapshot->stream.totals.written_bytes;
	if (snapshot->earlier)
		sum_up_earlier_look(&snapshot->earlier->summary, summary);
	return NULL;
}

const struct facts *snapshot_facts(const struct live_snapshot *snapshot)
{
	return &snapshot->look->facts;
}

void snapshot_destroy(struct live_snapshot *snapshot)
{
	if (!snapshot)
		return;
	stream_wait(&snapshot->stream);
	error_destroy(snapshot->stream.error);
	look_destroy(snapshot->look);
	look_destroy(snapshot->earlier);
	symbols_deinit(&snapshot->context.symbols);
	host_modules_deinit(&snapshot->context.modules);
	free(snapshot);
}
