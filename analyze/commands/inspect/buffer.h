/* An array in a snapshot's memory, of which parts may be unknown. */
#pragma once

#include "analyze/commands/inspect/buffer_request.h"
#include "analyze/commands/inspect/place.h"
#include "analyze/gpu/code_map.h"

enum { BUFFER_CHUNK_SIZE = 1 << 20 };

struct buffer {
	const struct snapshot *snapshot;
	struct memory_place place;
	const struct element_type *type;
	uint64_t count;
};

/* If REQUEST has no count, the buffer runs to the end of the named object, or for DEFAULT_LIMIT
 * elements if that is fewer and not 0. Fails if neither bounds it. */
MUST_CHECK struct error *buffer_at(const struct snapshot *snapshot, struct memory_place place,
				   const struct buffer_request *request, uint64_t default_limit,
				   struct buffer *buffer);

static inline uint64_t buffer_address(const struct buffer *buffer, uint64_t index)
{
	return buffer->place.address + index * buffer->type->size;
}

/* For one thread. All zeros is a new one. */
struct buffer_reader {
	struct dump_memory *memory;
	void *chunk;
};

void buffer_reader_deinit(struct buffer_reader *reader);

struct run {
	uint64_t count;	     /* at least 1 */
	const uint8_t *data; /* until the reader is used again; NULL if they are unknown */
};

/* Reads a run of elements from FIRST, ending at or before END, that are all known or all unknown.
 * An element with any unknown byte is unknown. Runs need not alternate. */
struct run buffer_read(struct buffer_reader *reader, const struct buffer *buffer, uint64_t first,
		       uint64_t end);
