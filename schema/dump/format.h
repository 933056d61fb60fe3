/* The constants of the dump format. See docs/internals/dump-format.md. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "schema/base/error.h"

#define DUMP_NOTE_OWNER "SHMEMCAP"
enum { DUMP_FORMAT_VERSION = 1 };

/* Debuggers interpret small note types whatever the note's owner, so ours are large. */
enum dump_note_type {
	DUMP_NOTE_HEADER = 0x53480001,
	DUMP_NOTE_FACTS,
	DUMP_NOTE_IMAGE_LIST,
	DUMP_NOTE_IMAGE_BYTES,
	DUMP_NOTE_HOLES,
	DUMP_NOTE_LATE_FACTS,
};

/* In p_flags: the segment's zeros are not the process's bytes. */
enum { DUMP_SEGMENT_PADDING = 0x00100000 };

enum {
	DUMP_PAGE_SIZE = 4096,
	DUMP_LATE_FACTS_SIZE = 16384,
	DUMP_SEGMENT_LIMIT = 1 << 22,
	DUMP_NOTE_COUNT_LIMIT = 1 << 20,
	DUMP_NOTE_BYTES_LIMIT = 1 << 28,
	DUMP_IMAGE_COUNT_LIMIT = 1 << 16,
	DUMP_IMAGE_BYTES_LIMIT = 1 << 30,
};

/* The first of the project's notes. Offsets are into the plain core. */
struct dump_header {
	uint32_t version, reserved;
	uint64_t notes_end; /* note segments from here on are read only on demand */
	uint64_t stream_offset, stream_size;
	uint64_t holes_offset; /* a bit for each page of the stream, set if it was unreadable */
	uint64_t late_facts_offset; /* 0 if there are none */
	/* The earlier look ends the core, and starts with its own program headers. */
	uint64_t earlier_look_offset, earlier_look_headers; /* 0 if there is none */
};

enum { DUMP_SHORTEST_HEADER = offsetof(struct dump_header, earlier_look_offset) };

struct dump_note {
	const char *owner;
	uint32_t type;
	const void *data;
	size_t size;
};

/* Where a dump's bytes go. Embedded in its implementation; called by one thread at a time. */
struct sink {
	struct error *(*write)(struct sink *sink, const void *data, size_t size);
};
