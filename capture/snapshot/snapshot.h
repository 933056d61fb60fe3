/* Capturing one process: take a snapshot while it is stopped, then write it as a dump. */
#pragma once

#include <stdatomic.h>

#include "capture/snapshot/settings.h"
#include "capture/target/identity.h"
#include "capture/target/tracer.h"
#include "schema/base/outfile.h"
#include "schema/dump/facts.h"

enum { DUMP_FILE_MODE = 0600, LOOK_INTERVAL_NS = 1000000000 };

/* Why a snapshot is taken, and which others belong with it. Plain data. */
struct occasion {
	uint64_t capture_id;  /* shared by the dumps of one command on one host */
	unsigned sample;      /* from 1 */
	char trigger[16];     /* "request", "signal", "after" or "stall" */
	int signal;	      /* or 0 */
	pid_t signalled_tid;  /* the thread that took it, or 0 */
	bool looks_twice;     /* to tell stuck from slow */
	uint64_t interval_ns; /* for which the process runs between the looks */
};

/* The first sample of a new capture. */
struct occasion occasion_new(const char *trigger);

/* All that it points to must outlive the snapshot. */
struct snapshot_request {
	struct identity target;
	const struct capture_settings *settings;
	struct occasion occasion;
	struct tracer *tracer;
	struct outfile *output; /* written to, but neither published nor closed */
	bool is_hurried; /* do without what is slow to load: libraries' objects and Python stacks */
	const atomic_bool *is_cut_short; /* once it is set, there is no second look; or NULL */
};

/* Plain data, so that it can cross a pipe. */
struct snapshot_summary {
	struct identity identity;
	int64_t pe; /* or UNKNOWN_RANK */
	uint64_t size, pause_ns, thread_count, wave_count;
	bool gpu_was_busy;  /* with another process's session, so that a later try may work */
	char failure[1024]; /* why a part that was asked for is missing: exit 1. Or empty */
	char advice[768];   /* worth saying once, but no failure. Or empty */
};

struct live_snapshot;

/* Loads symbols while the process runs. This and snapshot_copy fail only if there is nothing to
 * write; the code is ESRCH if the process has gone. */
MUST_CHECK struct error *snapshot_prepare(const struct snapshot_request *request,
					  struct live_snapshot **snapshot);
/* Has the tracer stop the process, copies, and has the tracer resume it. The calling thread must be
 * the one that traces the main thread, since the GPU driver serves no other. With --memory=heap or
 * all, the dump is also written here, and the process is resumed early if the output blocks. */
MUST_CHECK struct error *snapshot_copy(struct live_snapshot *snapshot);
/* After each snapshot_copy, outside tracer_run(): reads a GPU whose driver needs the process to
 * run. */
void snapshot_read_running_gpu(struct live_snapshot *snapshot);
/* After the first snapshot_copy, on any thread. If the occasion asks for two looks, it lets the
 * interval pass and returns true, and snapshot_copy is then called again. Should the process end
 * first, or the second look fail, the dump holds the first look. */
bool snapshot_wait_for_second_look(struct live_snapshot *snapshot);
/* All of the above, with each look inside tracer_run(). */
MUST_CHECK struct error *snapshot_take_looks(struct live_snapshot *snapshot);
/* Unwinds, compresses and writes. Any thread may call this, and the process may be gone by now. */
MUST_CHECK struct error *snapshot_write(struct live_snapshot *snapshot,
					struct snapshot_summary *summary);
/* Whether part of it is read from the process as it is written. If not, snapshot_write can be
 * called again once the output has been replaced. */
bool snapshot_is_streamed(const struct live_snapshot *snapshot);
/* After snapshot_write: the dump's facts, with the host frames among them. */
const struct facts *snapshot_facts(const struct live_snapshot *snapshot);
void snapshot_destroy(struct live_snapshot *snapshot);
DEFINE_CLEANUP(struct live_snapshot, snapshot_destroy)

/* "1.4 MB, 3 threads, 64 waves, paused for 2.1 ms" */
char *snapshot_summary_text(const struct snapshot_summary *summary);
/* "pe3_pid_4711_node07_1.zst" */
char *snapshot_file_name(const struct snapshot_summary *summary, unsigned sample);
