/* The unwound stacks of a process's threads. */
#pragma once

#include "schema/host/unwind.h"

struct host_backtraces {
	const struct host_threads *threads;
	const struct host_modules *modules;
	struct memory *stack_memory; /* the stacks as they were in the pause */
	struct host_stack *stacks;   /* in the order of the threads */
};

/* The arguments must outlive the result. */
struct host_backtraces host_backtraces_unwind(const struct host_threads *threads,
					      const struct host_modules *modules,
					      struct memory *stack_memory);
/* Accepts all zeros. */
void host_backtraces_deinit(struct host_backtraces *backtraces);

static inline struct host_stack *host_backtrace_of(const struct host_backtraces *backtraces,
						   const struct host_thread *thread)
{
	return &backtraces->stacks[thread - backtraces->threads->list.items];
}

/* The innermost of the first LIMIT frames whose function matches a shell PATTERN, or NULL. */
const struct host_frame *host_stack_find(const struct host_stack *stack, const char *pattern,
					 size_t limit);
