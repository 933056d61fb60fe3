#include "schema/host/process.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "schema/base/bits.h"
#include "schema/host/describe.h"
#include "schema/host/loader.h"
#include "schema/host/notes.h"
#include "schema/host/proc.h"
#include "schema/host/python.h"
#include "schema/host/stacks.h"
#include "schema/host/system_call.h"
#include "schema/host/waits.h"
#include "schema/host/watch.h"

struct host_process {
	struct host_state state;
	struct host_modules *modules;
	VEC(char *) paths; /* of `state.files`, which may outlive the modules */
	uint64_t first_stack_end;
	char *python_stacks, *advice;
	bool keep_stacks;
	struct stack_copies stacks;
	struct memory *memory;
	struct host_backtraces backtraces;
	struct host_watch *watch;	    /* of the time after this look, or NULL */
	const struct host_process *earlier; /* or NULL */
	struct loader_copies loader;
	struct host_notes notes;
};

static void read_line(pid_t pid, pid_t tid, const char *name, char *line, size_t size)
{
	AUTO_FREE char *path = xasprintf("task/%d/%s", tid, name);
	AUTO_FREE char *text = proc_read(pid, path, NULL);

	snprintf(line, size, "%.*s", text ? (int)strcspn(text, "\n") : 0, text ? text : "");
}

/* Takes ERROR. */
static void advise_on_python(struct host_process *process, struct error *error)
{
	if (error && error->code == ENOENT)
		process->advice = xstrdup("with py-spy on the PATH, a dump of a Python program "
					  "has its Python stacks too: pip install py-spy");
	else if (error)
		process->advice = xasprintf("no Python stacks: %s", error->message);
	error_destroy(error);
}

/* The kernel lays the auxiliary vector's random bytes just under the arguments' text. */
static uint64_t find_first_stack_end(const struct host_state *state, const struct proc_stat *stat)
{
	uint64_t random_bytes = host_state_auxv(state, AT_RANDOM);

	return random_bytes ? random_bytes : stat->arguments_start;
}

struct error *host_process_open(pid_t pid, const struct host_maps *maps, struct memory *memory,
				struct host_modules *modules, struct host_process **result)
{
	pid_t tid = proc_live_thread(pid);
	struct proc_status status;
	struct proc_stat stat;
	size_t auxv_size = 0;

	if (!host_arch_native())
		return error_new("this machine's processor is not supported");
	if (!proc_read_status(tid, &status) || !proc_read_stat(tid, &stat))
		return proc_gone();

	struct host_process *process = xcalloc(1, sizeof(*process));
	struct host_state *state = &process->state;

	process->modules = modules;
	state->threads = (struct host_threads){ .arch = host_arch_native(),
						.pid = pid,
						.was_suspended = status.state == 'T' };
	state->parent_pid = status.parent_pid;
	state->auxv.items = (uint8_t *)proc_read(tid, "auxv", &auxv_size);
	state->auxv.count = state->auxv.capacity = auxv_size;
	read_line(pid, pid, "comm", state->program, sizeof(state->program));
	process->first_stack_end = find_first_stack_end(state, &stat);
	process->modules->entry_point = host_state_auxv(state, AT_ENTRY);
	host_modules_update(process->modules, pid, maps, memory);
	*result = process;
	return NULL;
}

void host_process_read_python(struct host_process *process)
{
	pid_t tid = proc_live_thread(process->state.threads.pid);

	if (python_is_loaded(process->modules))
		advise_on_python(process, python_read_stacks(tid, &process->python_stacks));
}

static void read_stopped_thread(const struct host_arch *arch, struct host_thread *thread)
{
	struct iovec slots = { thread->slots, arch->slot_count * sizeof(uint64_t) };

	/* A 32-bit process gives fewer bytes. */
	if (ptrace(PTRACE_GETREGSET, thread->tid, (long)NT_PRSTATUS, &slots) == 0 &&
	    slots.iov_len == arch->slot_count * sizeof(uint64_t))
		thread->known_slots = low_bits(arch->slot_count);
	if (thread->signal)
		ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &thread->signal_info);
}

static void read_blocked_thread(const struct host_threads *threads, struct host_thread *thread)
{
	struct proc_call call;

	read_line(threads->pid, thread->tid, "wchan", thread->kernel_wait,
		  sizeof(thread->kernel_wait));
	if (strcmp(thread->kernel_wait, "0") == 0)
		thread->kernel_wait[0] = '\0';
	if (proc_read_call(thread->tid, &call))
		host_thread_set_call(threads->arch, thread, &call);
}

void host_process_add_thread(struct host_process *process, pid_t tid, bool stopped, int signal)
{
	struct host_threads *threads = &process->state.threads;
	struct host_thread *thread =
		vec_push(&threads->list, { .tid = tid, .stopped = stopped, .signal = signal });

	if (stopped)
		read_stopped_thread(threads->arch, thread);
	else
		read_blocked_thread(threads, thread);
}

void host_process_set_registers(struct host_process *process, const void *slots, uint64_t known,
				const siginfo_t *signal_info)
{
	struct host_threads *threads = &process->state.threads;
	struct host_thread *thread = &threads->list.items[threads->list.count - 1];

	memcpy(thread->slots, slots, threads->arch->slot_count * sizeof(uint64_t));
	thread->known_slots = known;
	thread->signal_info = *signal_info;
	thread->stopped = true;
	thread->kernel_wait[0] = '\0';
}

/* Only the modules' mappings: the names of data files are the user's own business. */
static void list_module_files(struct host_process *process, const struct host_maps *maps)
{
	vec_each(mapping, &maps->list) {
		const struct host_module *module = host_module_at(process->modules, mapping->start);

		if (module && mapping->path[0] == '/' && strcmp(module->path, mapping->path) == 0)
			vec_push(&process->state.files.list, *mapping)->path =
				*vec_push(&process->paths, xstrdup(module->path));
	}
}

void host_process_copy(struct host_process *process, const struct host_maps *maps,
		       struct memory *memory, bool keep_stacks)
{
	host_modules_update(process->modules, process->state.threads.pid, maps, memory);
	list_module_files(process, maps);
	stack_copies_take(&process->stacks, &process->state.threads, process->first_stack_end, maps,
			  memory);
	host_threads_copy_futexes(&process->state.threads, memory);
	process->memory = memory;
	process->keep_stacks = keep_stacks;
	if (keep_stacks)
		loader_copies_take(&process->loader, process->modules, memory);
}

const struct host_backtraces *host_process_backtraces(struct host_process *process)
{
	if (!process->backtraces.stacks)
		process->backtraces = host_backtraces_unwind(
			&process->state.threads, process->modules, &process->stacks.memory);
	return &process->backtraces;
}

void host_process_start_watch(struct host_process *process)
{
	process->watch = host_watch_start(host_process_backtraces(process));
}

void host_process_watch_until(struct host_process *process, uint64_t deadline_ns)
{
	host_watch_until(process->watch, process->memory, deadline_ns);
}

void host_process_end_watch(struct host_process *process)
{
	host_watch_end(process->watch);
}

void host_process_follow(struct host_process *process, const struct host_process *earlier)
{
	process->earlier = earlier;
}

/* Debuggers show the first thread first, and take the process's id from the main thread's. */
static void prepare_for_debuggers(struct host_threads *threads, pid_t inner_pid)
{
	struct host_thread *first = threads->list.items;

	vec_each(thread, &threads->list) {
		if (thread->tid == threads->pid)
			thread->tid = inner_pid;
		else if (thread->tid == inner_pid)
			thread->tid = threads->pid;
		if (thread->signal && !first->signal) {
			struct host_thread signalled = *thread;

			*thread = *first;
			*first = signalled;
		}
	}
	threads->pid = inner_pid;
}

static struct host_notes write_notes(const struct host_process *process, pid_t inner_pid)
{
	struct host_state state = process->state;
	AUTO_FREE struct host_thread *reordered = xmemdup(
		state.threads.list.items, state.threads.list.count * sizeof(struct host_thread));

	state.threads.list.items = reordered;
	prepare_for_debuggers(&state.threads, inner_pid);
	return host_notes_write(&state);
}

static void name_threads(struct host_threads *threads, pid_t inner_pid)
{
	struct proc_status status;

	vec_each(thread, &threads->list) {
		read_line(threads->pid, thread->tid, "comm", thread->name, sizeof(thread->name));
		if (inner_pid == threads->pid)
			thread->inner_tid = thread->tid;
		else if (proc_read_status(thread->tid, &status))
			thread->inner_tid = status.inner_tid;
	}
}

static void add_ranges(const struct host_process *process, struct dump_contents *contents)
{
	vec_each(copy, &process->stacks.list)
		if (copy->stack_size)
			vec_push(&contents->ranges, { .start = copy->range.start,
						      .size = copy->stack_size,
						      .data = copy->bytes });
	vec_each(range, &process->loader.list)
		vec_push(&contents->ranges, *range);
}

void host_process_finish(struct host_process *process, pid_t inner_pid, struct facts *facts,
			 struct dump_contents *contents)
{
	struct host_threads *threads = &process->state.threads;
	const struct host_backtraces *backtraces = host_process_backtraces(process);

	name_threads(threads, inner_pid);
	host_describe(backtraces, facts);
	host_waits_add_facts(backtraces, process->memory, true, facts);
	if (process->earlier)
		host_watch_add_facts(process->earlier->watch, backtraces, facts);
	if (process->python_stacks)
		advise_on_python(process, python_add_facts(process->python_stacks, threads, facts));
	process->notes = write_notes(process, inner_pid);
	contents->machine = threads->arch->machine;
	vec_each(note, &process->notes.list)
		vec_push(&contents->notes, *note);
	if (process->keep_stacks)
		add_ranges(process, contents);
}

const char *host_process_advice(const struct host_process *process)
{
	return process->advice;
}

void host_process_destroy(struct host_process *process)
{
	if (!process)
		return;
	host_notes_deinit(&process->notes);
	host_watch_destroy(process->watch);
	host_backtraces_deinit(&process->backtraces);
	loader_copies_deinit(&process->loader);
	stack_copies_deinit(&process->stacks);
	vec_free_all(&process->paths);
	host_state_deinit(&process->state);
	free(process->python_stacks);
	free(process->advice);
	free(process);
}
