#pragma once

#include <stddef.h>

/* How many processors this process may use. */
unsigned parallel_workers(void);

/* Calls WORK for each index below COUNT, taken in rising order by up to parallel_workers() threads.
 * WORKER numbers the calling thread, from 0. */
void parallel_for(size_t count, void (*work)(void *context, size_t index, unsigned worker),
		  void *context);
