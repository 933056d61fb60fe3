#include "schema/base/cursor.h"

#include "schema/base/bits.h"

static uint64_t read_leb(struct cursor *c, unsigned *bits)
{
	uint64_t value = 0;

	for (*bits = 7; *bits <= 70; *bits += 7) {
		uint8_t byte = cursor_u8(c);

		value |= (uint64_t)(byte & 0x7f) << (*bits - 7);
		if (!(byte & 0x80))
			return c->failed ? 0 : value;
	}
	c->failed = true;
	return 0;
}

uint64_t cursor_uleb(struct cursor *c)
{
	unsigned bits;

	return read_leb(c, &bits);
}

int64_t cursor_sleb(struct cursor *c)
{
	unsigned bits;
	uint64_t value = read_leb(c, &bits);

	return sign_extend(value, bits < 64 ? bits : 64);
}

const char *cursor_string(struct cursor *c)
{
	size_t left = cursor_left(c);
	size_t length = left ? strnlen((const char *)c->data + c->offset, left) : 0;
	const uint8_t *text = cursor_take(c, length + 1);

	return text ? (const char *)text : "";
}
