#include "capture/memory/heap_block.h"

#include "schema/base/ranges.h"

enum {
	PREVIOUS_IN_USE = 1,
	IS_MAPPED = 2,
	FLAG_BITS = 7,
	SLACK_LIMIT = PAGE_BYTES + 64,
	PYTHON_BYTES_HEADER = 32,
	PYTHON_SIZE_OFFSET = 16,
};

/* What lies before each block. */
struct chunk {
	uint64_t previous_size; /* valid if the previous chunk is free */
	uint64_t size_and_flags;
};

static struct chunk chunk_at(struct memory *memory, uint64_t address)
{
	struct chunk chunk;

	return memory_read(memory, address, &chunk, sizeof(chunk)) ? chunk : (struct chunk){ 0 };
}

static uint64_t size_of(struct chunk chunk)
{
	return chunk.size_and_flags & ~(uint64_t)FLAG_BITS;
}

/* A freed chunk that joins the one before it keeps its header and its bytes, but that one grows.
 * One that joins the next grows itself, and one that joins neither is marked in the next. */
static bool is_in_use(struct memory *memory, uint64_t block, uint64_t size)
{
	uint64_t address = block - sizeof(struct chunk);
	struct chunk chunk = chunk_at(memory, address);

	if (size_of(chunk) - size > SLACK_LIMIT)
		return false;
	if (chunk.size_and_flags & IS_MAPPED)
		return (address - chunk.previous_size) % PAGE_BYTES == 0 &&
		       (address + size_of(chunk)) % PAGE_BYTES == 0;
	if (!(chunk.size_and_flags & PREVIOUS_IN_USE) &&
	    size_of(chunk_at(memory, address - chunk.previous_size)) != chunk.previous_size)
		return false;
	return chunk_at(memory, address + size_of(chunk)).size_and_flags & PREVIOUS_IN_USE;
}

bool heap_block_is_in_use(struct memory *memory, struct address_range buffer)
{
	uint64_t object = buffer.start - PYTHON_BYTES_HEADER, length;

	if (is_in_use(memory, buffer.start, buffer.size))
		return true;
	return memory_read(memory, object + PYTHON_SIZE_OFFSET, &length, sizeof(length)) &&
	       length - buffer.size < PAGE_BYTES &&
	       is_in_use(memory, object, PYTHON_BYTES_HEADER + length);
}
