#include "schema/host/backtraces.h"

#include <fnmatch.h>

struct host_backtraces host_backtraces_unwind(const struct host_threads *threads,
					      const struct host_modules *modules,
					      struct memory *stack_memory)
{
	CLEANUP(host_unwinder_deinit)
	struct host_unwinder unwinder = { .arch = threads->arch,
					  .modules = modules,
					  .memory = stack_memory };
	struct host_stack *stacks = xcalloc(threads->list.count + 1, sizeof(*stacks));

	for (size_t i = 0; i < threads->list.count; i++)
		stacks[i] = host_unwind(&unwinder, &threads->list.items[i]);
	return (struct host_backtraces){ threads, modules, stack_memory, stacks };
}

void host_backtraces_deinit(struct host_backtraces *backtraces)
{
	for (size_t i = 0; backtraces->stacks && i < backtraces->threads->list.count; i++)
		host_stack_deinit(&backtraces->stacks[i]);
	free(backtraces->stacks);
}

const struct host_frame *host_stack_find(const struct host_stack *stack, const char *pattern,
					 size_t limit)
{
	for (size_t i = 0; i < stack->frames.count && i < limit; i++) {
		const struct host_frame *frame = &stack->frames.items[i];

		if (frame->function && fnmatch(pattern, frame->function, 0) == 0)
			return frame;
	}
	return NULL;
}
