/* One line of a log. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOG_MARKER "@shmemcap/log1"

enum {
	/* With its newline this divides PIPE_BUF, so that writes to a pipe never split a line. */
	LOG_LINE_SIZE = 255,
	/* A line is accepted without its last 4 characters, which are too few to rejoin if they are
	 * split off. */
	LOG_NEEDED_SIZE = 251,
	LOG_MARKER_SIZE = sizeof(LOG_MARKER) - 1,
	LOG_LINE_START = '@',
	LOG_LINE_END = ';',
	LOG_PAYLOAD_SIZE = 160,
	LOG_SUM_BITS = 48,
};

enum log_record_kind { LOG_NAME, LOG_DATA, LOG_END };

struct __attribute__((packed)) log_record {
	uint64_t dump_id;
	uint32_t index; /* among the data lines; the end holds their count */
	uint8_t kind, size;
	uint8_t payload[LOG_PAYLOAD_SIZE];
};

/* Whether it may lie between a line's start and its end. */
bool log_is_inner_character(char character);
/* A whole line's weights add up to zero in their low LOG_SUM_BITS. */
uint64_t log_weight(size_t position, char character);
void log_line_encode(const struct log_record *record, char line[LOG_LINE_SIZE]);
/* False unless its checksum holds. */
bool log_line_decode(const char line[LOG_NEEDED_SIZE], struct log_record *record);
