#include "tests/support/held_dump.h"

static struct error *write_to_buffer(struct sink *sink, const void *data, size_t size)
{
	struct buffer_sink *buffer = CONTAINER_OF(sink, struct buffer_sink, sink);

	memcpy(vec_extend(&buffer->bytes, size), data, size);
	return NULL;
}

struct buffer_sink buffer_sink_empty(void)
{
	return (struct buffer_sink){ .sink = { write_to_buffer } };
}

struct error *dump_open_bytes(const char *name, void *data, size_t size, struct dump **dump)
{
	AUTO_FREE void *owned = data;

	TRY(dump_borrow_bytes(name, data, size, dump));
	vec_push(&(*dump)->buffers, TAKE(owned));
	return NULL;
}
