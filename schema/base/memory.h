/* A process's address space, whether it lies in a dump, a live process or a simulator. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Embedded in its implementation. It may hold a cache, so each thread uses its own. */
struct memory {
	/* Returns how many leading bytes are known. The rest of OUT is undefined. */
	size_t (*read)(struct memory *memory, uint64_t address, void *out, size_t size);
};

/* False unless every byte is known. */
static inline bool memory_read(struct memory *memory, uint64_t address, void *out, size_t size)
{
	return memory->read(memory, address, out, size) == size;
}

struct address_range {
	uint64_t start, size;
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
	return address - range.start < range.size;
}

/* Whether SIZE bytes at OFFSET lie within LIMIT bytes. It cannot overflow. */
static inline bool range_fits(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}
