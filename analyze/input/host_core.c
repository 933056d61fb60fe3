#include "analyze/input/host_core.h"

#include <elf.h>

#include "schema/gpu/machines.h"
#include "schema/host/describe.h"
#include "schema/host/system_call.h"
#include "schema/host/waits.h"
#include "schema/libraries/table/readers.h"

/* The vDSO is no file, so only the auxiliary vector tells of it. */
static void add_vdso(struct host_state *state)
{
	uint64_t start = host_state_auxv(state, AT_SYSINFO_EHDR);

	if (!start || start == UINT64_MAX || host_maps_find(&state->files, start))
		return;
	vec_push(&state->files.list,
		 { .start = start, .end = start + 1, .kind = MAPPING_VDSO, .path = "[vdso]" });
	host_maps_sort(&state->files);
}

struct host_core *host_core_open(const struct dump *dump, struct memory *memory,
				 const struct file_search *search)
{
	struct host_core *core = xcalloc(1, sizeof(*core));

	core->memory = memory;
	if (!machine_is_gpu(dump->machine))
		core->damage = host_notes_read(dump->machine, dump->notes.items, dump->notes.count,
					       &core->state);
	add_vdso(&core->state);
	host_threads_copy_futexes(&core->state.threads, memory);
	host_modules_from_core(&core->modules, &core->state.files, memory, search);
	core->modules.entry_point = host_state_auxv(&core->state, AT_ENTRY);
	return core;
}

void host_core_describe(struct host_core *core, struct facts *facts)
{
	const struct host_state *state = &core->state;
	const struct host_module *program =
		host_module_at(&core->modules, core->modules.entry_point);
	const char *name = program ? program->name : state->program;

	if (core->damage)
		FACT(facts, "problems", FACT_TEXT("part", "host"),
		     FACT_TEXT("message", core->damage->message));
	if (!state->threads.list.count)
		return;

	const struct host_thread *first = &state->threads.list.items[0];

	FACT(facts, "snapshots", FACT_TEXT("program", *name ? name : NULL),
	     FACT_INT_IF(state->parent_pid, "parent_pid", state->parent_pid),
	     FACT_INT_IF(first->signal, "signal", first->signal),
	     FACT_INT_IF(first->signal, "signalled_tid", first->tid));

	CLEANUP(host_backtraces_deinit)
	struct host_backtraces backtraces =
		host_backtraces_unwind(&state->threads, &core->modules, core->memory);

	host_describe(&backtraces, facts);
	host_waits_add_facts(&backtraces, core->memory, false, facts);
	library_readers_read_threads(&backtraces, core->memory, facts);
}

void host_core_close(struct host_core *core)
{
	if (!core)
		return;
	host_modules_deinit(&core->modules);
	host_state_deinit(&core->state);
	error_destroy(core->damage);
	free(core);
}
