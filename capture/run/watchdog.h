/* --stall: finds out, on a thread of its own, whether the job has stopped making progress.
 *
 * While GPU queues advance, it only reads their indices. When they stand still, or there are none,
 * it runs a trial: a capture whose two looks are DURATION apart, which shmemanalyze judges and
 * which is never stored. So a long or persistent kernel, and a job with no GPU work, are judged by
 * the same rules as in a report. If the trial shows no progress, the job is dumped. It is killed
 * only if that dump, with those of the other ranks, shows it stuck too. */
#pragma once

#include "capture/run/dumps.h"

struct watchdog {
	struct dumper *dumper;
	int end_fd; /* readable once the job has ended; -1 without --stall */
};

void watchdog_start(struct watchdog *watchdog, struct dumper *dumper);
/* It ends once any dump that it is taking is written. */
void watchdog_end(const struct watchdog *watchdog);
void watchdog_deinit(struct watchdog *watchdog);
