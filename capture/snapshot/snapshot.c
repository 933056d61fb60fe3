#include "capture/snapshot/snapshot.h"

#include <unistd.h>

#include "capture/snapshot/gpu_part.h"
#include "capture/snapshot/levels.h"
#include "capture/snapshot/stream.h"
#include "capture/target/environment.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"
#include "schema/host/process.h"

#define RESUMED_EARLY                                                                           \
	"the output did not keep up, so the process was resumed early, and part of its memory " \
	"was read while it ran"

struct live_snapshot {
	struct snapshot_request request;
	struct snapshot_summary summary;
	struct facts facts;
	struct problems problems;
	int64_t time_ms;
	uint64_t pause_start_ns;
	atomic_uint_fast64_t resumed_early_ns; /* 0 unless a stream outlasted the pause */

	struct live_memory live;
	struct copies copies;
	struct symbols symbols;
	struct host_process *host;
	struct gpu_part gpu;
	struct library_state libraries;

	struct dump_contents contents;
	bool is_assembled;
	char progress_label[48];
	struct progress progress;
	struct stream stream;
};

static int64_t time_now_ms(void)
{
	return (int64_t)(clock_ns(CLOCK_REALTIME) / 1000000);
}

struct occasion occasion_new(const char *trigger)
{
	uint64_t id =
		hash_mix(hash_mix(monotonic_ns(), (uint64_t)time_now_ms()), (uint64_t)getpid());
	struct occasion occasion = { .capture_id = id >> 1, .sample = 1 };

	snprintf(occasion.trigger, sizeof(occasion.trigger), "%s", trigger);
	return occasion;
}

static struct error *load_before_pause(struct live_snapshot *snapshot)
{
	const struct capture_settings *settings = snapshot->request.settings;
	struct live_memory *live = &snapshot->live;
	pid_t pid = snapshot->request.target.pid;

	TRY(live_memory_open(pid, live));

	CLEANUP(environment_deinit)
	struct environment environment = environment_read(proc_live_thread(pid));

	environment_add_facts(&environment, &snapshot->facts);
	gpu_part_open(&snapshot->gpu, live);
	if (snapshot->gpu.looks_used || settings->memory == MEMORY_ALL ||
	    settings->inclusions.count)
		live_memory_find_devices(live);
	TRY(host_process_open(pid, &live->maps, &live->memory, &snapshot->host));
	symbols_load(&snapshot->symbols, settings, host_process_modules(snapshot->host));
	if (snapshot->gpu.looks_used)
		symbols_preload_code(&snapshot->symbols, host_process_modules(snapshot->host),
				     live);
	return NULL;
}

struct error *snapshot_prepare(const struct snapshot_request *request,
			       struct live_snapshot **prepared)
{
	CLEANUP(snapshot_destroy_at) struct live_snapshot *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->request = *request;
	snapshot->libraries = LIBRARY_STATE_EMPTY;
	snapshot->summary.identity = request->target;
	snapshot->problems = (struct problems){ &snapshot->facts, &snapshot->summary };
	snapshot->stream =
		(struct stream){ .contents = &snapshot->contents, .output = request->output };
	copies_init(&snapshot->copies, &snapshot->live);
	TRY(load_before_pause(snapshot));
	*prepared = TAKE(snapshot);
	return NULL;
}

static void copy_host(struct live_snapshot *snapshot, const struct traced_threads *threads)
{
	size_t running = 0;

	vec_each(thread, &threads->list) {
		host_process_add_thread(snapshot->host, thread->tid, thread->stopped,
					thread->signal);
		running += !thread->stopped;
	}
	host_process_copy(snapshot->host, &snapshot->live.maps, &snapshot->live.memory,
			  snapshot->request.settings->memory >= MEMORY_STACKS);
	snapshot->summary.thread_count = threads->list.count;
	if (running)
		problem_advise(&snapshot->problems, "host",
			       error_new("%zu of its threads would not stop, most likely in "
					 "uninterruptible sleep, so their stacks may be short",
					 running));
}

static void copy_libraries(struct live_snapshot *snapshot)
{
	struct view view;
	struct library_process process = { &view.memory, &snapshot->live.maps,
					   &snapshot->gpu.state };
	CLEANUP(library_state_deinit) struct library_state gpu = LIBRARY_STATE_EMPTY;

	view_init(&view, &snapshot->copies);
	symbols_add_code(&snapshot->symbols, &snapshot->gpu.state, &snapshot->live);
	library_readers_read(snapshot->symbols.libraries, &process, &snapshot->libraries);
	library_readers_read_gpu(&process, &gpu);
	copies_keep_ranges(&snapshot->copies, &gpu.keep);
	copies_keep_ranges(&snapshot->copies, &snapshot->libraries.keep);
	copies_set_symmetric_heap(&snapshot->copies, snapshot->libraries.heap);
	snapshot->summary.pe = snapshot->libraries.pe >= 0 ? snapshot->libraries.pe :
							     snapshot->summary.identity.rank;
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

/* A child inherits the runtime's descriptor and lists, but the driver gives it no context. */
static bool was_forked(const struct live_snapshot *snapshot)
{
	return snapshot->gpu.looks_used && !snapshot->gpu.has_context &&
	       (snapshot->symbols.runtime_has_code || snapshot->gpu.has_device_open);
}

static void add_snapshot_fact(struct live_snapshot *snapshot)
{
	const struct snapshot_summary *summary = &snapshot->summary;
	const struct identity *identity = &summary->identity;
	const struct occasion *occasion = &snapshot->request.occasion;
	const char *pe_source = snapshot->libraries.pe_source ? snapshot->libraries.pe_source :
				identity->rank >= 0	      ? "launcher" :
								NULL;

	FACT(&snapshot->facts, "snapshots", FACT_INT_IF(pe_source, "pe", summary->pe),
	     FACT_TEXT("pe_source", pe_source),
	     FACT_INT_IF(snapshot->libraries.pe_count >= 0, "pe_count",
			 snapshot->libraries.pe_count),
	     FACT_INT("pid", identity->pid), FACT_INT("inner_pid", identity->inner_pid),
	     FACT_INT("parent_pid", identity->parent_pid), FACT_TEXT("host", identity->host),
	     FACT_TEXT("program", identity->program), FACT_TEXT("job", unless_empty(identity->job)),
	     FACT_TEXT("launcher", unless_empty(identity->launcher)),
	     FACT_INT_IF(identity->rank >= 0, "rank", identity->rank),
	     FACT_INT_IF(identity->rank_count >= 0, "rank_count", identity->rank_count),
	     FACT_INT("start_time_ms", identity->start_time_ms),
	     FACT_INT("time_ms", snapshot->time_ms), FACT_INT("capture_id", occasion->capture_id),
	     FACT_INT("sample", occasion->sample),
	     FACT_INT_IF(summary->pause_ns, "pause_ns", summary->pause_ns),
	     FACT_TEXT("memory_level", memory_level_name(snapshot->request.settings->memory)),
	     FACT_TEXT("trigger", occasion->trigger),
	     FACT_INT_IF(occasion->signal, "signal", occasion->signal),
	     FACT_INT_IF(occasion->signalled_tid, "signalled_tid", occasion->signalled_tid),
	     FACT_TEXT("gpu_status", gpu_status_name(snapshot->gpu.status)),
	     FACT_INT_IF(snapshot->gpu.driver_knows, "forked_after_gpu_init", was_forked(snapshot)),
	     FACT_TEXT("tool_version", SHMEM_VERSION));
}

static void add_mapping_facts(struct live_snapshot *snapshot)
{
	CLEANUP(map_deinit) struct map listed = { 0 };

	vec_each(range, &snapshot->contents.ranges) {
		const struct mapping *mapping;

		for (uint64_t at = range->start;
		     at - range->start < range->size &&
		     (mapping = host_maps_find(&snapshot->live.maps, at));
		     at = mapping->end) {
			if (!map_get(&listed, mapping->start))
				FACT(&snapshot->facts, "mappings",
				     FACT_INT("address", mapping->start),
				     FACT_INT("size", mapping->end - mapping->start));
			map_put(&listed, mapping->start, 1);
		}
	}
}

/* Unwinds the host's threads, and gathers all the parts into the dump's contents. */
static void assemble(struct live_snapshot *snapshot)
{
	struct dump_contents *contents = &snapshot->contents;

	host_process_finish(snapshot->host, snapshot->summary.identity.inner_pid, &snapshot->facts,
			    contents);
	if (host_process_advice(snapshot->host))
		summary_advise(&snapshot->summary, host_process_advice(snapshot->host));
	gpu_part_list(&snapshot->gpu, contents);
	copies_list_kept(&snapshot->copies, contents);
	add_mapping_facts(snapshot);
	facts_append(&snapshot->facts, &snapshot->libraries.facts);
	facts_append(&snapshot->facts, &snapshot->symbols.facts);
	add_snapshot_fact(snapshot);
	snprintf(snapshot->progress_label, sizeof(snapshot->progress_label),
		 "Writing the dump of pid %d", snapshot->request.target.pid);
	progress_begin(&snapshot->progress, snapshot->progress_label, 0);
	contents->facts = &snapshot->facts;
	contents->source = &snapshot->live.memory;
	contents->progress = &snapshot->progress;
	snapshot->is_assembled = true;
}

static void add_late_facts(void *context, struct facts *facts)
{
	const struct live_snapshot *snapshot = context;
	uint64_t early_ns = snapshot->resumed_early_ns;

	FACT(facts, "snapshots",
	     FACT_INT("pause_ns",
		      (early_ns ? early_ns : monotonic_ns()) - snapshot->pause_start_ns));
	if (early_ns)
		FACT(facts, "problems", FACT_TEXT("part", "memory"),
		     FACT_TEXT("message", RESUMED_EARLY));
}

static void stream_in_pause(struct live_snapshot *snapshot)
{
	assemble(snapshot);
	snapshot->contents.finish = add_late_facts;
	snapshot->contents.context = snapshot;
	if (stream_while_flowing(&snapshot->stream))
		return;
	snapshot->resumed_early_ns = monotonic_ns();
	summary_advise(&snapshot->summary, RESUMED_EARLY);
}

static struct error *copy_while_stopped(struct live_snapshot *snapshot,
					const struct traced_threads *threads)
{
	snapshot->time_ms = time_now_ms();
	TRY(live_memory_refresh(&snapshot->live));
	copy_host(snapshot, threads);
	gpu_part_suspend(&snapshot->gpu, &snapshot->copies, &snapshot->problems);
	copy_libraries(snapshot);
	gpu_part_copy(&snapshot->gpu, snapshot->request.settings->memory, &snapshot->copies,
		      &snapshot->problems);
	keep_asked_memory(&snapshot->symbols, snapshot->libraries.heap, &snapshot->copies,
			  &snapshot->problems, &snapshot->contents);
	if (snapshot->live.has_gone || !proc_live_thread(snapshot->request.target.pid))
		problem_fail(
			&snapshot->problems, "process",
			error_new("the process was killed during the capture, so the dump lacks "
				  "what had not been read"));
	if (snapshot->contents.ranges.count)
		stream_in_pause(snapshot);
	return NULL;
}

struct error *snapshot_copy(struct live_snapshot *snapshot)
{
	struct tracer *tracer = snapshot->request.tracer;
	struct traced_threads threads = { 0 };

	snapshot->pause_start_ns = monotonic_ns();

	struct error *error = tracer->stop(tracer, &threads);

	if (!error)
		error = copy_while_stopped(snapshot, &threads);

	struct error *unreleased = driver_end(&snapshot->gpu.driver);

	tracer->resume(tracer);
	snapshot->summary.pause_ns = monotonic_ns() - snapshot->pause_start_ns;
	free(threads.list.items);
	if (unreleased)
		summary_fail(&snapshot->summary, unreleased->message);
	error_destroy(unreleased);
	return error;
}

bool snapshot_is_streamed(const struct live_snapshot *snapshot)
{
	return snapshot->contents.finish;
}

struct error *snapshot_write(struct live_snapshot *snapshot, struct snapshot_summary *summary)
{
	if (!snapshot->is_assembled)
		assemble(snapshot);
	TRY(stream_finish(&snapshot->stream));
	if (snapshot_is_streamed(snapshot) && snapshot->live.has_gone &&
	    !*snapshot->summary.failure)
		summary_fail(&snapshot->summary, "the process exited while its memory was being "
						 "read, so the dump lacks part of it");
	snapshot->summary.size = snapshot->stream.totals.written_bytes;
	*summary = snapshot->summary;
	return NULL;
}

const struct facts *snapshot_facts(const struct live_snapshot *snapshot)
{
	return &snapshot->facts;
}

void snapshot_destroy(struct live_snapshot *snapshot)
{
	if (!snapshot)
		return;
	stream_wait(&snapshot->stream);
	error_destroy(snapshot->stream.error);
	dump_contents_deinit(&snapshot->contents);
	library_state_deinit(&snapshot->libraries);
	gpu_part_deinit(&snapshot->gpu);
	symbols_deinit(&snapshot->symbols);
	host_process_destroy_at(&snapshot->host);
	copies_deinit(&snapshot->copies);
	live_memory_close(&snapshot->live);
	facts_deinit(&snapshot->facts);
	free(snapshot);
}
