/* Bounds-checked reading of little-endian bytes. A cursor remembers its first failure and then
 * yields zeros, so test `failed` before using a value as a size or an index. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "dumps are read in place");

struct cursor {
	const uint8_t *data;
	size_t size, offset;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .data = data, .size = size };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->failed ? 0 : c->size - c->offset;
}

static inline const uint8_t *cursor_take(struct cursor *c, uint64_t size)
{
	if (c->failed || size > c->size - c->offset) {
		c->failed = true;
		return NULL;
	}
	c->offset += size;
	return c->data ? c->data + c->offset - size : NULL;
}

static inline void cursor_seek(struct cursor *c, uint64_t offset)
{
	if (offset > c->size)
		c->failed = true;
	else
		c->offset = offset;
}

/* Takes the next SIZE bytes as a cursor of their own. */
static inline struct cursor cursor_slice(struct cursor *c, uint64_t size)
{
	const uint8_t *data = cursor_take(c, size);

	return (struct cursor){ .data = data, .size = c->failed ? 0 : size, .failed = c->failed };
}

/* SIZE is at most 8. */
static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	const uint8_t *bytes = cursor_take(c, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return (uint8_t)cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return (uint16_t)cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return (uint32_t)cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

uint64_t cursor_uleb(struct cursor *c);
int64_t cursor_sleb(struct cursor *c);
/* Points into the data; "" on failure. */
const char *cursor_string(struct cursor *c);
