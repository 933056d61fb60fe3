#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/map.h"
#include "schema/dump/log_line.h"
#include "schema/dump/log_writer.h"

struct log_writer {
	struct sink sink, *out;
	struct log_record data; /* the line being filled */
	char text[PIPE_BUF];
	size_t text_size;
};

_Static_assert(PIPE_BUF % (LOG_LINE_SIZE + 1) == 0, "lines fill the buffer exactly");

static struct error *flush_text(struct log_writer *writer)
{
	size_t size = writer->text_size;

	writer->text_size = 0;
	return size ? writer->out->write(writer->out, writer->text, size) : NULL;
}

static void add_line(struct log_writer *writer, const struct log_record *record)
{
	log_line_encode(record, writer->text + writer->text_size);
	writer->text_size += LOG_LINE_SIZE;
	writer->text[writer->text_size++] = '\n';
}

static struct error *end_data_line(struct log_writer *writer)
{
	if (writer->data.index == UINT32_MAX)
		return error_new("the dump is too large for a log");
	add_line(writer, &writer->data);
	writer->data = (struct log_record){ .dump_id = writer->data.dump_id,
					    .index = writer->data.index + 1,
					    .kind = LOG_DATA };
	return writer->text_size == sizeof(writer->text) ? flush_text(writer) : NULL;
}

static struct error *write_data(struct sink *sink, const void *data, size_t size)
{
	struct log_writer *writer = CONTAINER_OF(sink, struct log_writer, sink);

	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, (size_t)LOG_PAYLOAD_SIZE - writer->data.size);
		memcpy(writer->data.payload + writer->data.size, (const uint8_t *)data + done,
		       part);
		writer->data.size = (uint8_t)(writer->data.size + part);
		if (writer->data.size == LOG_PAYLOAD_SIZE)
			TRY(end_data_line(writer));
	}
	return NULL;
}

/* The name differs between processes, and the pid and time between captures of one. */
static uint64_t make_id(const char *name)
{
	return hash_string(hash_mix((uint64_t)getpid(), clock_ns(CLOCK_REALTIME)), name);
}

struct log_writer *log_writer_create(struct sink *out, const char *name)
{
	struct log_writer *writer = xcalloc(1, sizeof(*writer));
	struct log_record record = { .dump_id = make_id(name),
				     .kind = LOG_NAME,
				     .size = (uint8_t)strnlen(name, LOG_PAYLOAD_SIZE) };

	writer->sink.write = write_data;
	writer->out = out;
	writer->data = (struct log_record){ .dump_id = record.dump_id, .kind = LOG_DATA };
	memcpy(record.payload, name, record.size);
	add_line(writer, &record);
	return writer;
}

struct sink *log_writer_sink(struct log_writer *writer)
{
	return &writer->sink;
}

struct error *log_writer_finish(struct log_writer *writer)
{
	if (writer->data.size)
		TRY(end_data_line(writer));
	writer->data.kind = LOG_END;
	add_line(writer, &writer->data);
	return flush_text(writer);
}

void log_writer_destroy(struct log_writer *writer)
{
	free(writer);
}
