#include "schema/host/watch.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"
#include "schema/host/system_call.h"

enum {
	WATCHPOINT_COUNT = 4, /* the debug registers of an x86-64 thread */
	WATCHED_THREAD_LIMIT = 32,
	SAMPLED_BYTES_LIMIT = 64 << 10,
	SAMPLE_PERIOD_NS = 2000000,
	NS_PER_MS = 1000000,
};

/* Frames are numbered from the innermost. "Frame N is resumed" means that the call it made has
 * returned, so 0 stands for none. */
struct thread_watch {
	const struct host_thread *thread;
	const struct host_stack *stack;
	bool has_counters;
	struct proc_counters first, last;
	struct watchpoint {
		int fd;
		size_t frame;
	} watchpoints[WATCHPOINT_COUNT];
	size_t watchpoint_count;
	bool is_sampled;
	size_t sampled_frame; /* the outermost that sampling has seen resumed */
};

struct host_watch {
	const struct host_backtraces *earlier;
	uint64_t start_ns, end_ns;
	VEC(struct thread_watch) threads;
};

/* Where the return address into FRAME lies, or 0. */
static uint64_t return_slot(const struct host_backtraces *backtraces,
			    const struct host_frame *frame)
{
	uint64_t slot = frame->kept_registers[KEPT_STACK_POINTER] - sizeof(uint64_t), word;

	return frame->is_return_address &&
			       memory_read(backtraces->stack_memory, slot, &word, sizeof(word)) &&
			       word == frame->pc ?
		       slot :
		       0;
}

static void add_watchpoint(const struct host_watch *watch, struct thread_watch *watched,
			   size_t frame)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(event),
		.sample_period = 1,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.bp_type = HW_BREAKPOINT_RW,
		.bp_addr = return_slot(watch->earlier, &watched->stack->frames.items[frame]),
		.bp_len = HW_BREAKPOINT_LEN_8,
	};

	if (!event.bp_addr || watched->watchpoint_count == WATCHPOINT_COUNT)
		return;

	int fd = (int)syscall(SYS_perf_event_open, &event, watched->thread->tid, -1, -1,
			      PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
		watched->watchpoints[watched->watchpoint_count++] =
			(struct watchpoint){ fd, frame };
	else if (fd >= 0)
		close(fd);
}

static const struct host_module *module_of(const struct host_watch *watch,
					   const struct host_stack *stack, size_t frame)
{
	return host_module_at(watch->earlier->modules,
			      host_frame_address(&stack->frames.items[frame]));
}

static bool is_program(const struct host_watch *watch, const struct host_module *module)
{
	const struct host_modules *modules = watch->earlier->modules;

	return module && (module == host_module_at(modules, modules->entry_point) ||
			  text_starts_with(module->name, "libpython"));
}

/* Watchpoints go first to calls from one module into another, starting with the program's innermost
 * and going inward. Watchpoints that are left over go to the program's own calls. */
static void set_watchpoints(const struct host_watch *watch, struct thread_watch *watched)
{
	const struct host_stack *stack = watched->stack;
	size_t program = 0;

	while (program + 1 < stack->frames.count &&
	       !is_program(watch, module_of(watch, stack, program)))
		program++;
	for (size_t frame = program; frame > 0; frame--)
		if (module_of(watch, stack, frame) != module_of(watch, stack, frame - 1))
			add_watchpoint(watch, watched, frame);
	for (size_t frame = program + 1; frame < stack->frames.count; frame++)
		add_watchpoint(watch, watched, frame);
}

/* In an untimed futex wait. Thread pools have hundreds of such threads, so they get no watchpoints:
 * their count of context switches shows whether they ever woke. */
static bool is_parked(const struct host_arch *arch, const struct host_thread *thread)
{
	struct system_call call;

	return host_thread_system_call(arch, thread, &call) && call.number == SYS_futex &&
	       !call.arguments[3];
}

static void start_counting(const struct host_threads *threads, struct thread_watch *watched)
{
	struct system_call call;

	watched->has_counters =
		proc_read_counters(threads->pid, watched->thread->tid, &watched->first);
	/* Going back into the call that the first look interrupted will count as a switch. */
	if (watched->first.is_runnable && watched->thread->stopped &&
	    host_thread_system_call(threads->arch, watched->thread, &call))
		watched->first.voluntary_switches++;
}

struct host_watch *host_watch_start(const struct host_backtraces *earlier)
{
	const struct host_threads *threads = earlier->threads;
	struct host_watch *watch = xcalloc(1, sizeof(*watch));
	size_t chosen = 0;

	watch->earlier = earlier;
	vec_each(thread, &threads->list) {
		struct thread_watch *watched =
			vec_push(&watch->threads,
				 { .thread = thread, .stack = host_backtrace_of(earlier, thread) });

		if (watched->stack->frames.count > 1 &&
		    (thread->tid == threads->pid ||
		     (!is_parked(threads->arch, thread) && ++chosen < WATCHED_THREAD_LIMIT))) {
			set_watchpoints(watch, watched);
			watched->is_sampled = true;
		}
		start_counting(threads, watched);
	}
	watch->start_ns = monotonic_ns();
	return watch;
}

static void sample(const struct host_watch *watch, struct thread_watch *watched,
		   struct memory *memory)
{
	const struct host_frame *frames = watched->stack->frames.items;
	uint64_t start = frames[watched->sampled_frame].kept_registers[KEPT_STACK_POINTER];
	uint64_t end = frames[watched->stack->frames.count - 1].kept_registers[KEPT_STACK_POINTER];
	uint64_t words[SAMPLED_BYTES_LIMIT / sizeof(uint64_t)];
	size_t size = memory->read(memory, start, words, MIN(end - start, sizeof(words)));

	for (size_t i = watched->sampled_frame + 1; i < watched->stack->frames.count; i++) {
		uint64_t index = (return_slot(watch->earlier, &frames[i]) - start) / sizeof(*words);

		if (index < size / sizeof(*words) && words[index] != frames[i].pc)
			watched->sampled_frame = i;
	}
}

void host_watch_until(struct host_watch *watch, struct memory *memory, uint64_t deadline_ns)
{
	for (uint64_t now; (now = monotonic_ns()) < deadline_ns;) {
		uint64_t due_ns = deadline_ns;

		vec_each(watched, &watch->threads)
			if (watched->is_sampled && !watched->watchpoint_count) {
				sample(watch, watched, memory);
				due_ns = MIN(now + SAMPLE_PERIOD_NS, deadline_ns);
			}

		struct timespec due = timespec_of_ns(due_ns);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

void host_watch_end(struct host_watch *watch)
{
	vec_each(watched, &watch->threads)
		watched->has_counters &= proc_read_counters(watch->earlier->threads->pid,
							    watched->thread->tid, &watched->last);
	watch->end_ns = monotonic_ns();
}

static bool has_fired(const struct watchpoint *watchpoint)
{
	uint64_t count = 0;

	return read(watchpoint->fd, &count, sizeof(count)) == sizeof(count) && count;
}

static bool is_same_frame(const struct host_frame *a, const struct host_frame *b)
{
	return a->is_return_address && b->is_return_address && a->pc == b->pc &&
	       a->kept_registers[KEPT_STACK_POINTER] == b->kept_registers[KEPT_STACK_POINTER];
}

static bool registers_differ(const struct host_frame *a, const struct host_frame *b)
{
	for (unsigned i = 0; i < KEPT_REGISTER_COUNT; i++)
		if ((a->known_registers & b->known_registers) >> i & 1 &&
		    a->kept_registers[i] != b->kept_registers[i])
			return true;
	return false;
}

/* Levels count frames from the outermost, so that they mean the same at both looks. */
struct call_levels {
	size_t new_level;     /* frames from this one inward were entered after the first look */
	size_t stayed_levels; /* this many never returned */
	const char *evidence; /* for `new_level`; NULL if no frame is known to be new */
};

static void note_resumed(struct call_levels *levels, size_t level, const char *evidence)
{
	if (level + 1 < levels->new_level)
		*levels = (struct call_levels){ .new_level = level + 1, .evidence = evidence };
}

static void compare_stacks(const struct host_stack *earlier, const struct host_stack *later,
			   struct call_levels *levels)
{
	for (size_t level = 0; level < MIN(earlier->frames.count, later->frames.count); level++) {
		const struct host_frame *before =
			&earlier->frames.items[earlier->frames.count - 1 - level];
		const struct host_frame *after =
			&later->frames.items[later->frames.count - 1 - level];

		if (!before->is_return_address && !after->is_return_address)
			return;
		if (!is_same_frame(before, after))
			note_resumed(levels, level, "stack");
		else if (registers_differ(before, after))
			note_resumed(levels, level, "registers");
	}
}

static uint64_t count_wakeups(const struct thread_watch *watched)
{
	uint64_t first = watched->first.voluntary_switches, last = watched->last.voluntary_switches;

	return last > first ? last - first : 0;
}

static bool never_ran(const struct thread_watch *watched)
{
	return watched->has_counters && !watched->last.is_runnable && !count_wakeups(watched);
}

static struct call_levels find_levels(const struct thread_watch *watched,
				      const struct host_stack *later)
{
	const struct host_stack *earlier = watched->stack;
	size_t last = earlier->frames.count - 1;
	struct call_levels levels = { .new_level = later->frames.count };

	for (size_t i = 0; i < watched->watchpoint_count; i++)
		if (has_fired(&watched->watchpoints[i]))
			note_resumed(&levels, last - watched->watchpoints[i].frame, "watchpoint");
	if (watched->sampled_frame)
		note_resumed(&levels, last - watched->sampled_frame, "sampling");
	compare_stacks(earlier, later, &levels);
	for (size_t i = 0; i < watched->watchpoint_count; i++) {
		size_t callee_level = last - watched->watchpoints[i].frame + 1;

		if (callee_level < levels.new_level && !has_fired(&watched->watchpoints[i]))
			levels.stayed_levels = MAX(levels.stayed_levels, callee_level + 1);
	}
	if (!levels.evidence && never_ran(watched))
		levels.stayed_levels = later->frames.count;
	return levels;
}

/* Levels are comparable only if both stacks were unwound to the same outermost frame. */
static bool share_outermost_frame(const struct host_stack *a, const struct host_stack *b)
{
	return a->frames.count && b->frames.count &&
	       a->frames.items[a->frames.count - 1].pc == b->frames.items[b->frames.count - 1].pc &&
	       a->frames.items[a->frames.count - 1].kept_registers[KEPT_STACK_POINTER] ==
		       b->frames.items[b->frames.count - 1].kept_registers[KEPT_STACK_POINTER];
}

static unsigned depth_at(const struct host_stack *stack, size_t level)
{
	return stack->frames.items[stack->frames.count - 1 - level].depth;
}

/* A loop that does work changes a counter or a pointer. One that polls memory changes neither. */
static bool has_same_registers(const struct host_arch *arch, const struct host_thread *before,
			       const struct host_thread *after)
{
	for (unsigned number = 0; number < arch->register_count; number++) {
		unsigned slot = host_arch_slot(arch, number);

		if (slot != arch->pc_slot &&
		    (!((before->known_slots & after->known_slots) >> slot & 1) ||
		     before->slots[slot] != after->slots[slot]))
			return false;
	}
	return true;
}

static void add_fact(const struct host_watch *watch, const struct thread_watch *watched,
		     const struct host_thread *thread, const struct host_stack *stack,
		     struct facts *facts)
{
	struct call_levels levels = share_outermost_frame(watched->stack, stack) ?
					    find_levels(watched, stack) :
					    (struct call_levels){ 0 };
	const struct proc_counters *first = &watched->first, *last = &watched->last;
	bool counted = watched->has_counters;

	FACT(facts, "thread_progress", FACT_INT("tid", watched->thread->tid),
	     FACT_INT("watched_ms", (watch->end_ns - watch->start_ns) / NS_PER_MS),
	     FACT_INT_IF(counted, "cpu_ms", last->cpu_ms - first->cpu_ms),
	     FACT_INT_IF(counted, "wakeups", count_wakeups(watched)),
	     FACT_INT_IF(counted, "preemptions",
			 last->involuntary_switches - first->involuntary_switches),
	     FACT_INT_IF(counted && first->bytes_read >= 0 && last->bytes_read >= 0, "bytes_read",
			 last->bytes_read - first->bytes_read),
	     FACT_INT_IF(levels.evidence, "new_depth",
			 levels.evidence ? depth_at(stack, levels.new_level) : 0),
	     FACT_TEXT("evidence", levels.evidence),
	     FACT_INT("same_registers",
		      has_same_registers(watch->earlier->threads->arch, watched->thread, thread)),
	     FACT_INT_IF(levels.stayed_levels, "stayed_depth",
			 levels.stayed_levels ? depth_at(stack, levels.stayed_levels - 1) : 0));
}

void host_watch_add_facts(const struct host_watch *watch, const struct host_backtraces *later,
			  struct facts *facts)
{
	CLEANUP(map_deinit) struct map by_tid = { 0 };

	vec_each(watched, &watch->threads)
		map_put_pointer(&by_tid, (uint64_t)watched->thread->tid, watched);
	vec_each(thread, &later->threads->list) {
		const struct thread_watch *watched =
			map_get_pointer(&by_tid, (uint64_t)thread->tid);

		if (watched)
			add_fact(watch, watched, thread, host_backtrace_of(later, thread), facts);
	}
}

void host_watch_destroy(struct host_watch *watch)
{
	if (!watch)
		return;
	vec_each(watched, &watch->threads)
		for (size_t i = 0; i < watched->watchpoint_count; i++)
			close(watched->watchpoints[i].fd);
	free(watch->threads.items);
	free(watch);
}
