/* Finds the dumps in a log that schema/dump/log_writer.h wrote. */
#pragma once

#include "analyze/dump/reader.h"

enum { DUMP_LOG_DUMP_LIMIT = 1 << 20 };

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
/* The data must outlast the dump, which is given the same damage. */
MUST_CHECK struct error *logged_dump_open(const struct logged_dump *logged, struct dump **dump);
void dump_log_deinit(struct dump_log *log);
