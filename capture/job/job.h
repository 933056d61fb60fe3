/* Capturing several processes at nearly one moment, once or as a series of samples. */
#pragma once

#include "capture/job/worker.h"
#include "capture/snapshot/destination.h"
#include "schema/host/proc.h"

/* How many processes are captured at once, by the memory that is free. */
enum { FEWEST_AT_ONCE = 4, MOST_AT_ONCE = 32 };

struct capture_job {
	struct pids targets;
	const struct capture_settings *settings;
	const char *settings_text;
	const struct destination *destination; /* NULL only to check that captures would work */
	unsigned samples; /* dumps of one look each; or 0 for one dump of two looks */
	uint64_t interval_ns;
	/* Called as each capture ends. PATH is NULL if there is no dump. */
	void (*reported)(struct capture_job *job, const struct report *report, const char *path);
};

/* If a signal ends it early, this discards the unfinished dumps and dies of that signal. */
void job_capture(struct capture_job *job);
