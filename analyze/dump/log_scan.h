/* Finds the lines of dumps in a launcher's output. Private to this folder. */
#pragma once

#include <stddef.h>

#include "schema/dump/log_line.h"

/* Also mends a line that other output has split in two. */
void log_scan(const char *text, size_t size,
	      void (*found)(void *context, const struct log_record *record), void *context);
