/* Takes items through stages on all cores, and commits them one at a time in their order. A thread
 * keeps to its own item while it can, since its caches are warm, and helps with others' after. */
#pragma once

#include <stddef.h>

struct pipeline {
	void *context;
	size_t item_count;
	unsigned stage_count;
	/* Runs once, beside the first tasks, and before any commit. */
	void (*prepare)(void *context);
	/* Called when the stage before has ended. The first stage has one task. */
	size_t (*count_tasks)(void *context, size_t item, unsigned stage);
	/* A stage's tasks may run together. WORKER is as for parallel_for(). */
	void (*run_task)(void *context, size_t item, unsigned stage, size_t task, unsigned worker);
	void (*commit)(void *context, size_t item);
};

void pipeline_run(const struct pipeline *pipeline);
