/* Dumps as lines of text, which survive a launcher's merged and prefixed output. */
#pragma once

#include "schema/dump/reader.h"

enum { DUMP_LOG_DUMP_LIMIT = 1 << 20 };

/* Each write to OUT is whole lines, and small enough for a pipe to keep in one piece. */
struct log_writer;
/* NAME is the file name that the dump would have had. */
struct log_writer *log_writer_create(struct sink *out, const char *name);
/* Give this to dump_write(), and then finish. */
struct sink *log_writer_sink(struct log_writer *writer);
MUST_CHECK struct error *log_writer_finish(struct log_writer *writer);
void log_writer_destroy(struct log_writer *writer);
DEFINE_CLEANUP(struct log_writer, log_writer_destroy)

struct logged_dump {
	char *name; /* untrusted text, with no slash */
	uint8_t *data;
	size_t size;
	char *damage; /* NULL if every line arrived */
};

struct dump_log {
	VEC(struct logged_dump) dumps; /* by name; empty if the text holds none */
};

MUST_CHECK struct error *dump_log_parse(const void *text, size_t size, struct dump_log *log);
MUST_CHECK struct error *dump_log_read(const char *path, struct dump_log *log);
/* Takes the entry's data. Its damage becomes the dump's. */
MUST_CHECK struct error *logged_dump_open(struct logged_dump *logged, struct dump **dump);
void dump_log_deinit(struct dump_log *log);
