#include "capture/snapshot/stream.h"

#include <poll.h>
#include <time.h>

#include "schema/base/clock.h"

enum { TICK_MS = 10 };

static void *write_all(void *context)
{
	struct stream *stream = context;
	struct file_sink sink = file_sink_over(stream->output);

	stream->error = dump_write(stream->contents, &sink.sink, &stream->totals);
	progress_end(stream->contents->progress);
	stream->is_written = true;
	return NULL;
}

static bool ends_within_tick(struct stream *stream)
{
	struct timespec deadline =
		timespec_of_ns(clock_ns(CLOCK_REALTIME) + TICK_MS * NS_PER_SECOND / 1000);

	return pthread_timedjoin_np(stream->thread, NULL, &deadline) == 0;
}

static bool is_full(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, 0) == 0;
}

bool stream_while_flowing(struct stream *stream)
{
	unsigned blocked_ms = 0, stalled_ms = 0;
	uint64_t done = 0;

	stream->has_thread = pthread_create(&stream->thread, NULL, write_all, stream) == 0;
	while (stream->has_thread && blocked_ms < STREAM_BLOCKED_LIMIT_MS &&
	       stalled_ms < STREAM_STALLED_LIMIT_MS) {
		if (ends_within_tick(stream)) {
			stream->has_thread = false;
			return true;
		}

		uint64_t before = done;

		done = stream->contents->progress->done;
		stalled_ms = done == before ? stalled_ms + TICK_MS : 0;
		blocked_ms += done == before && is_full(stream->output->fd) ? TICK_MS : 0;
	}
	return false;
}

void stream_wait(struct stream *stream)
{
	if (stream->has_thread)
		pthread_join(stream->thread, NULL);
	stream->has_thread = false;
}

struct error *stream_finish(struct stream *stream)
{
	stream_wait(stream);
	if (!stream->is_written)
		write_all(stream);
	stream->is_written = false;
	return TAKE(stream->error);
}
