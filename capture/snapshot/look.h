/* One look at a process: all that is copied from it in one pause. */
#pragma once

#include "capture/snapshot/gpu_part.h"
#include "capture/snapshot/symbols.h"
#include "schema/host/process.h"

/* What the looks of one snapshot share. */
struct look_context {
	struct snapshot_request request;
	struct host_modules modules;
	struct symbols symbols;
};

struct look {
	struct look_context *context;
	bool is_earlier; /* another look follows, and this one is only to show what changed */
	enum memory_level level; /* of what was copied */
	struct snapshot_summary summary;
	struct facts facts;
	struct problems problems;
	int64_t time_ms;
	uint64_t pause_start_ns;

	struct live_memory live;
	struct copies copies;
	struct host_process *host;
	struct gpu_part gpu;
	struct library_state libraries;

	struct dump_contents contents;
	bool has_host_facts, is_assembled;
};

/* Loads symbols while the process runs. CONTEXT must outlive the look. */
MUST_CHECK struct error *look_prepare(struct look_context *context, struct look **look);
/* In the pause. Ranges that are too large to copy are left in its contents, to be streamed. */
MUST_CHECK struct error *look_copy(struct look *look, const struct traced_threads *threads);
/* Unwinds the host's threads and reads what they wait for, once. Soon after the pause is best. */
void look_describe_host(struct look *look);
/* Does that, and gathers all the parts into its contents, once. */
void look_assemble(struct look *look);
void look_destroy(struct look *look);
DEFINE_CLEANUP(struct look, look_destroy)
