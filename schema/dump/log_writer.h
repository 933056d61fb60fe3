/* Dumps as lines of text, which survive a launcher's merged and prefixed output. */
#pragma once

#include "schema/dump/format.h"

/* Each write to OUT is whole lines, and small enough for a pipe to keep in one piece. */
struct log_writer;
/* NAME is the file name that the dump would have had. */
struct log_writer *log_writer_create(struct sink *out, const char *name);
/* Give this to dump_write(), and then finish. */
struct sink *log_writer_sink(struct log_writer *writer);
MUST_CHECK struct error *log_writer_finish(struct log_writer *writer);
void log_writer_destroy(struct log_writer *writer);
DEFINE_CLEANUP(struct log_writer, log_writer_destroy)
