#include "schema/host/describe.h"

#include "schema/base/text.h"
#include "schema/host/search.h"
#include "schema/host/system_call.h"

/* MPI and OpenSHMEM define each call under its profiling name, with the standard one as an alias.
 */
static const char *standard_name(const char *name)
{
	return name && (text_starts_with(name, "PMPI_") || text_starts_with(name, "pmpi_") ||
			text_starts_with(name, "pshmem_")) ?
		       name + 1 :
		       name;
}

/* Without a name, only the offset tells two functions apart. */
static uint64_t hash_call(uint64_t hash, const struct host_location *location,
			  const struct source_call *call)
{
	if (call->name.full)
		return hash_string(hash, standard_name(call->name.full));
	if (!location->module)
		return hash_mix(hash, 0);
	return hash_mix(hash_string(hash, location->module->name),
			location->address - location->module->bias);
}

void host_add_frame(struct facts *facts, struct thread_rows *rows, const struct host_frame *frame,
		    const struct host_location *location)
{
	const struct host_module *module = location->module;

	vec_each(call, &location->calls) {
		FACT(facts, "thread_frames", FACT_INT("tid", rows->tid),
		     FACT_INT("depth", rows->depth++), FACT_INT("pc", frame->pc),
		     FACT_TEXT("function", standard_name(call->name.full)),
		     FACT_TEXT("scope", call->name.scope),
		     FACT_TEXT("base_name", standard_name(call->name.base)),
		     FACT_TEXT("module", module ? module->name : NULL),
		     FACT_INT_IF(module, "offset", module ? frame->pc - module->bias : 0),
		     FACT_TEXT("file", call->line.file),
		     FACT_INT_IF(call->line.line, "line", call->line.line),
		     FACT_INT("inlined", call + 1 < location->calls.items + location->calls.count),
		     FACT_TEXT("found_by", frame->found_by));
		rows->hash = hash_call(rows->hash, location, call);
	}
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static void add_thread(struct facts *facts, const struct host_threads *threads,
		       const struct host_thread *thread, const struct host_stack *stack,
		       const struct host_locations *locations)
{
	struct thread_rows rows = { .tid = thread->tid };
	const char *end_reason = stack->end_reason;
	struct system_call call;

	vec_each(frame, &stack->frames) {
		if (rows.depth && facts->bytes.count > FRAME_FACTS_SIZE_LIMIT) {
			end_reason = "the process's frames reached their limit in size";
			break;
		}

		const struct host_location *location =
			host_locations_find(locations, host_frame_address(frame));
		const char *name =
			standard_name(location->calls.items[location->calls.count - 1].name.base);

		host_add_frame(facts, &rows, frame, location);
		frame->depth = rows.depth - 1;
		frame->function = name ? xstrdup(name) : NULL;
	}
	FACT(facts, "threads", FACT_INT("tid", thread->tid),
	     FACT_TEXT("name", unless_empty(thread->name)),
	     FACT_INT("is_main", thread->tid == threads->pid), FACT_INT("stopped", thread->stopped),
	     FACT_TEXT("kernel_wait", unless_empty(thread->kernel_wait)),
	     FACT_INT_IF(thread->signal, "signal", thread->signal),
	     FACT_INT_IF(thread->signal_info.si_signo, "signal_code", thread->signal_info.si_code),
	     FACT_INT_IF(host_thread_faulted(thread), "fault_address",
			 (uintptr_t)thread->signal_info.si_addr),
	     FACT_INT("frame_count", rows.depth), FACT_TEXT("end_reason", end_reason),
	     FACT_INT("stack_hash", rows.hash),
	     FACT_INT_IF(threads->arch->machine == EM_X86_64 && thread->known_slots,
			 "in_system_call", host_thread_system_call(threads->arch, thread, &call)));
}

static void add_module(struct facts *facts, const struct host_module *module)
{
	AUTO_FREE char *build_id = build_id_text(&module->build_id);

	FACT(facts, "modules", FACT_INT("address", module->start),
	     FACT_INT("size", module->end - module->start), FACT_INT("bias", module->bias),
	     FACT_TEXT("name", module->name), FACT_TEXT("path", module->path),
	     FACT_TEXT("build_id", build_id));
}

void host_describe(const struct host_backtraces *backtraces, struct facts *facts)
{
	const struct host_threads *threads = backtraces->threads;
	CLEANUP(host_locations_deinit) struct host_locations locations = { 0 };

	vec_each(thread, &threads->list)
		vec_each(frame, &host_backtrace_of(backtraces, thread)->frames)
			host_locations_add(&locations, host_frame_address(frame));
	host_locations_resolve(&locations, backtraces->modules);
	vec_each(module, &backtraces->modules->list)
		add_module(facts, module);
	vec_each(thread, &threads->list)
		add_thread(facts, threads, thread, host_backtrace_of(backtraces, thread),
			   &locations);
}
