/* Notices that a process's GPU queues have work and do not advance. Asking the driver for the
 * queues preempts the GPU, so that is done seldom. Their indices are then read from memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "schema/base/error.h"

struct watched_queue {
	uint64_t read_index_address, write_index_address;
	uint64_t read_index;
	bool runs_kernels;
};

/* All zeros is a new one. */
struct stall_watch {
	VEC(struct watched_queue) queues;
	uint64_t listed_layout; /* a hash that changes when queues come or go */
	uint64_t next_listing_ns, listing_gap_ns;
	uint64_t advanced_ns;	 /* when a queue last did, or 0 */
	uint64_t stuck_since_ns; /* 0 while the queues advance or have no work */
	bool is_reported;	 /* until they advance again */
};

/* Call this a few times in each LIMIT_NS. */
MUST_CHECK struct error *stall_watch_check(struct stall_watch *watch, pid_t pid, uint64_t limit_ns);
void stall_watch_reset(struct stall_watch *watch);

/* Asks the driver, once. */
bool gpu_queues_hold_work(pid_t pid);
