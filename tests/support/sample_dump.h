/* A small dump that has one of everything the container can hold. */
#pragma once

#include "analyze/dump/reader.h"
#include "schema/dump/writer.h"
#include "tests/support/held_dump.h"

enum {
	SAMPLE_COPIED = 0x10003, /* 100 bytes, and then 25 of padding */
	SAMPLE_IMAGE = 0x20000,	 /* 64 bytes */
	/* Four pages: the second is unreadable, the third is really zeros. */
	SAMPLE_STREAM = 0x30000,
	SAMPLE_HOLE = SAMPLE_STREAM + 4096,
	SAMPLE_ZEROS = SAMPLE_STREAM + 2 * 4096,
};

#define SAMPLE_FILE_URI "file:///lib.so"
#define SAMPLE_MEMORY_URI "memory://7#offset=0x20000&size=64"

/* What the process held. */
uint8_t sample_byte(uint64_t address);
/* Gives sample_byte(), and fails partway into the page at SAMPLE_HOLE. */
extern struct memory sample_source;

struct buffer_sink sample_dump_write(bool plain);
/* Takes the sink's bytes. */
struct dump *open_written(struct buffer_sink sink);
/* Compresses in one frame, as zstd does. */
struct buffer_sink compress_whole(const void *data, size_t size);
