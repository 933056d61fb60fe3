#include "schema/dump/writer.h"

static struct error *write_to_file(struct sink *sink, const void *data, size_t size)
{
	return outfile_write(CONTAINER_OF(sink, struct file_sink, sink)->file, data, size);
}

struct file_sink file_sink_over(struct outfile *file)
{
	return (struct file_sink){ { write_to_file }, file };
}
