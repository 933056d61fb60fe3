/* A child process that captures one target. Whatever ends it lets the target go, since the kernel
 * detaches from a dead tracer and the GPU driver ends its session. It is out of the terminal's
 * reach, so Ctrl-Z cannot stop it with the target frozen, and it keeps its own time limit. */
#pragma once

#include "capture/snapshot/snapshot.h"

enum outcome { OUTCOME_OK, OUTCOME_PARTIAL, OUTCOME_SKIP, OUTCOME_TIMEOUT, OUTCOME_FAIL };

/* Plain data. Unless it is OK, the summary's failure says why. */
struct report {
	enum outcome outcome;
	struct snapshot_summary summary;
};

/* Holds back workers that have loaded their symbols until the others have, or a while has passed.
 * It is a pipe that opens when every writer has closed it. */
struct gate {
	int ends[2];
};

struct assignment {
	struct identity target;
	const struct capture_settings *settings;
	const char *settings_text; /* the same, for a `shmemcap run` that may have to do the work */
	struct occasion occasion;
	struct outfile *output;	 /* NULL only to check that a capture would work */
	const struct gate *gate; /* or NULL */
};

struct worker {
	pid_t pid;
	int fd;		      /* readable once it has finished */
	uint64_t deadline_ns; /* when to abandon it */
};

MUST_CHECK struct error *worker_start(const struct assignment *assignment, struct worker *worker);
/* Once its descriptor is readable. REPORT must hold the target's identity, as for the next. */
void worker_collect(struct worker *worker, struct report *report);
/* Ends it without waiting, since it may be held up in the driver or a file system. */
void worker_abandon(struct worker *worker, int signal, struct report *report);

/* Takes ERROR. */
void report_failure(struct report *report, struct error *error);
