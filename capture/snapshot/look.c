#include "capture/snapshot/look.h"

#include "capture/snapshot/levels.h"
#include "capture/target/environment.h"
#include "schema/base/clock.h"
#include "schema/host/proc.h"

static struct error *load_before_pause(struct look *look)
{
	static struct host_modules no_modules;
	struct look_context *context = look->context;
	const struct capture_settings *settings = context->request.settings;
	struct live_memory *live = &look->live;
	pid_t pid = context->request.target.pid;

	TRY(live_memory_open(pid, live));

	CLEANUP(environment_deinit)
	struct environment environment = environment_read(proc_live_thread(pid));

	environment_add_facts(&environment, &look->facts);
	gpu_part_open(&look->gpu, live);
	if (look->gpu.looks_used || settings->memory == MEMORY_ALL || settings->inclusions.count)
		live_memory_find_devices(live);
	TRY(host_process_open(pid, &live->maps, &live->memory, &context->modules, &look->host));
	if (context->request.is_hurried) {
		problem_advise(
			&look->problems, "process",
			error_new("a signal could not wait for symbols to load, so the dump has "
				  "no Python stacks and no objects of libraries"));
		if (!context->symbols.settings)
			symbols_load(&context->symbols, settings, &no_modules);
		return NULL;
	}
	host_process_read_python(look->host);
	if (!context->symbols.settings)
		symbols_load(&context->symbols, settings, &context->modules);
	if (!look->gpu.looks_used)
		return NULL;
	symbols_preload_code(&context->symbols, &context->modules, live);
	library_readers_search(context->symbols.libraries,
			       &(struct library_process){ &live->memory, .maps = &live->maps },
			       proc_live_thread(pid));
	return NULL;
}

struct error *look_prepare(struct look_context *context, struct look **prepared)
{
	CLEANUP(look_destroy_at) struct look *look = xcalloc(1, sizeof(*look));

	look->context = context;
	look->libraries = LIBRARY_STATE_EMPTY;
	look->summary.identity = context->request.target;
	look->problems = (struct problems){ &look->facts, &look->summary };
	copies_init(&look->copies, &look->live);
	TRY(load_before_pause(look));
	*prepared = TAKE(look);
	return NULL;
}

static void copy_host(struct look *look, const struct traced_threads *threads)
{
	size_t running = 0;

	vec_each(thread, &threads->list) {
		host_process_add_thread(look->host, thread->tid, thread->stopped, thread->signal);
		if (thread->known_registers)
			host_process_set_registers(look->host, &thread->registers,
						   thread->known_registers, &thread->signal_info);
		running += !thread->stopped && !thread->is_left_blocked;
	}
	host_process_copy(look->host, &look->live.maps, &look->live.memory,
			  look->level >= MEMORY_STACKS);
	look->summary.thread_count = threads->list.count;
	if (running)
		problem_advise(&look->problems, "host",
			       error_new("%zu of its threads would not stop, most likely in "
					 "uninterruptible sleep, so their stacks may be short",
					 running));
}

static void copy_libraries(struct look *look)
{
	struct view view;
	struct library_process process = { &view.memory, &look->live.maps, &look->gpu.state };
	CLEANUP(library_state_deinit) struct library_state gpu = LIBRARY_STATE_EMPTY;

	view_init(&view, &look->copies);
	symbols_add_code(&look->context->symbols, &look->gpu.state, &look->live);
	library_readers_read(look->context->symbols.libraries, &process, &look->libraries);
	library_readers_read_gpu(&process, &gpu);
	copies_keep_ranges(&look->copies, &gpu.keep);
	copies_keep_ranges(&look->copies, &look->libraries.keep);
	copies_set_symmetric_heap(&look->copies, look->libraries.heap);
	look->summary.pe =
		look->libraries.pe >= 0 ? look->libraries.pe : look->summary.identity.rank;
}

struct error *look_copy(struct look *look, const struct traced_threads *threads)
{
	look->time_ms = (int64_t)(clock_ns(CLOCK_REALTIME) / 1000000);
	look->level = look->is_earlier ? MEMORY_MINIMAL : look->context->request.settings->memory;
	TRY(live_memory_refresh(&look->live));
	copy_host(look, threads);
	gpu_part_suspend(&look->gpu, &look->copies, &look->problems);
	copy_libraries(look);
	gpu_part_copy(&look->gpu, look->level, &look->copies, &look->problems);
	if (!look->is_earlier)
		keep_asked_memory(&look->context->symbols, look->libraries.heap, &look->copies,
				  &look->problems, &look->contents);
	if (look->live.has_gone || !proc_live_thread(look->context->request.target.pid))
		problem_fail(
			&look->problems, "process",
			error_new("the process was killed during the capture, so the dump lacks "
				  "what had not been read"));
	return NULL;
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

/* A child inherits the runtime's descriptor and lists, but the driver gives it no context. */
static bool was_forked(const struct look *look)
{
	return look->gpu.looks_used && !look->gpu.has_context &&
	       (look->context->symbols.runtime_has_code || look->gpu.has_device_open);
}

static void add_snapshot_fact(struct look *look)
{
	const struct snapshot_summary *summary = &look->summary;
	const struct identity *identity = &summary->identity;
	const struct occasion *occasion = &look->context->request.occasion;
	const char *pe_source = look->libraries.pe_source ? look->libraries.pe_source :
				identity->rank >= 0	  ? "launcher" :
							    NULL;

	FACT(&look->facts, "snapshots", FACT_INT_IF(pe_source, "pe", summary->pe),
	     FACT_TEXT("pe_source", pe_source),
	     FACT_INT_IF(look->libraries.pe_count >= 0, "pe_count", look->libraries.pe_count),
	     FACT_INT("pid", identity->pid), FACT_INT("inner_pid", identity->inner_pid),
	     FACT_INT("parent_pid", identity->parent_pid), FACT_TEXT("host", identity->host),
	     FACT_TEXT("program", identity->program), FACT_TEXT("job", unless_empty(identity->job)),
	     FACT_TEXT("launcher", unless_empty(identity->launcher)),
	     FACT_INT_IF(identity->rank >= 0, "rank", identity->rank),
	     FACT_INT_IF(identity->rank_count >= 0, "rank_count", identity->rank_count),
	     FACT_INT("start_time_ms", identity->start_time_ms), FACT_INT("time_ms", look->time_ms),
	     FACT_INT("capture_id", occasion->capture_id),
	     FACT_INT("sample", look->is_earlier ? 0 : occasion->sample),
	     FACT_INT_IF(summary->pause_ns, "pause_ns", summary->pause_ns),
	     FACT_TEXT("memory_level", memory_level_name(look->level)),
	     FACT_TEXT("trigger", occasion->trigger),
	     FACT_INT_IF(occasion->signal, "signal", occasion->signal),
	     FACT_INT_IF(occasion->signalled_tid, "signalled_tid", occasion->signalled_tid),
	     FACT_TEXT("gpu_status", gpu_status_name(look->gpu.status)),
	     FACT_INT_IF(look->gpu.driver_knows, "forked_after_gpu_init", was_forked(look)),
	     FACT_TEXT("tool_version", SHMEM_VERSION));
}

static void add_mapping_facts(struct look *look)
{
	CLEANUP(map_deinit) struct map listed = { 0 };

	vec_each(range, &look->contents.ranges) {
		const struct mapping *mapping;

		for (uint64_t at = range->start; at - range->start < range->size &&
						 (mapping = host_maps_find(&look->live.maps, at));
		     at = mapping->end) {
			if (!map_get(&listed, mapping->start))
				FACT(&look->facts, "mappings", FACT_INT("address", mapping->start),
				     FACT_INT("size", mapping->end - mapping->start));
			map_put(&listed, mapping->start, 1);
		}
	}
}

void look_describe_host(struct look *look)
{
	if (look->has_host_facts)
		return;
	host_process_finish(look->host, look->summary.identity.inner_pid, &look->facts,
			    &look->contents);
	if (host_process_advice(look->host))
		summary_advise(&look->summary, host_process_advice(look->host));
	library_readers_read_threads(host_process_backtraces(look->host), &look->live.memory,
				     &look->facts);
	look->has_host_facts = true;
}

void look_assemble(struct look *look)
{
	struct dump_contents *contents = &look->contents;

	if (look->is_assembled)
		return;
	look_describe_host(look);
	gpu_part_list(&look->gpu, contents);
	copies_list_kept(&look->copies, contents);
	add_mapping_facts(look);
	facts_append(&look->facts, &look->libraries.facts);
	facts_append(&look->facts, &look->context->symbols.facts);
	add_snapshot_fact(look);
	contents->facts = &look->facts;
	contents->source = &look->live.memory;
	look->is_assembled = true;
}

void look_destroy(struct look *look)
{
	if (!look)
		return;
	dump_contents_deinit(&look->contents);
	library_state_deinit(&look->libraries);
	gpu_part_deinit(&look->gpu);
	host_process_destroy_at(&look->host);
	copies_deinit(&look->copies);
	live_memory_close(&look->live);
	facts_deinit(&look->facts);
	free(look);
}
