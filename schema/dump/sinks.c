#include "schema/dump/writer.h"

static struct error *write_to_file(struct sink *sink, const void *data, size_t size)
{
	return outfile_write(CONTAINER_OF(sink, struct file_sink, sink)->file, data, size);
}

struct file_sink file_sink_over(struct outfile *file)
{
	return (struct file_sink){ { write_to_file }, file };
}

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
