/* Writes a dump that is too large to copy first, from a thread of its own, so that the tracer can
 * let the process go when the output does not keep up. */
#pragma once

#include <pthread.h>

#include "schema/dump/writer.h"

enum {
	STREAM_BLOCKED_LIMIT_MS = 1000, /* in all, waiting for the reader of a pipe */
	STREAM_STALLED_LIMIT_MS = 3000, /* at a stretch, with no progress for any reason */
};

struct stream {
	const struct dump_contents *contents; /* must have a progress */
	struct outfile *output;
	struct dump_totals totals;
	struct error *error;
	pthread_t thread;
	bool has_thread, is_written;
};

/* Starts to write, and returns when that is over (true) or is held up (false). */
bool stream_while_flowing(struct stream *stream);
/* Waits for the end of any writing that has started. */
void stream_wait(struct stream *stream);
/* The same, but does the writing if it has not started. A later call writes it all again. */
MUST_CHECK struct error *stream_finish(struct stream *stream);
