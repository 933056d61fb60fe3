/* The memory of a live process, read in the only way that is safe for GPU memory: through
 * /proc/PID/mem, in whole pages, one mapping at a time. Any number of threads may read at once. */
#pragma once

#include <stdatomic.h>

#include "capture/memory/mappings.h"

struct live_memory {
	struct memory memory;
	pid_t tid;
	int fd;
	struct mappings mappings;
	atomic_bool has_gone; /* a read found that the process had exited */
};

/* TID is any live thread. DETAILED reads smaps. */
MUST_CHECK struct error *live_memory_open(pid_t tid, bool detailed, struct live_memory *live);
/* Catches up with new mappings, and with an exec. No read may be under way. */
MUST_CHECK struct error *live_memory_refresh(struct live_memory *live, pid_t tid);
/* Accepts all zeros. */
void live_memory_close(struct live_memory *live);
