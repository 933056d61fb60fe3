/* One line of a log. Private to this folder. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LOG_MARKER "@shmemcap/log1"

enum {
	/* With its newline a line divides 4096, so that launchers seldom split one. */
	LOG_LINE_SIZE = 255,
	LOG_MARKER_SIZE = sizeof(LOG_MARKER) - 1,
	LOG_LINE_START = '@',
	LOG_LINE_END = ';',
	LOG_PAYLOAD_SIZE = 160,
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
void log_line_encode(const struct log_record *record, char line[LOG_LINE_SIZE]);
/* False unless the line is whole. */
bool log_line_decode(const char line[LOG_LINE_SIZE], struct log_record *record);
