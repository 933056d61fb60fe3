#include "analyze/amdgpu/metadata/msgpack.h"

enum token_type { TOKEN_OTHER, TOKEN_UNSIGNED, TOKEN_STRING, TOKEN_ARRAY, TOKEN_MAP };

struct token {
	enum token_type type;
	uint64_t number; /* the value, the count, or how many bytes follow */
};

static uint64_t big_endian(struct cursor *c, unsigned size)
{
	return __builtin_bswap64(cursor_uint(c, size)) >> (64 - 8 * size);
}

static struct token read_token(struct cursor *c)
{
	unsigned tag = cursor_u8(c);

	switch (tag) {
	case 0x00 ... 0x7f:
		return (struct token){ TOKEN_UNSIGNED, tag };
	case 0x80 ... 0x8f:
		return (struct token){ TOKEN_MAP, tag - 0x80 };
	case 0x90 ... 0x9f:
		return (struct token){ TOKEN_ARRAY, tag - 0x90 };
	case 0xa0 ... 0xbf:
		return (struct token){ TOKEN_STRING, tag - 0xa0 };
	case 0xc4 ... 0xc6: /* binary */
		return (struct token){ TOKEN_OTHER, big_endian(c, 1U << (tag - 0xc4)) };
	case 0xc7 ... 0xc9: /* an extension */
		return (struct token){ TOKEN_OTHER, big_endian(c, 1U << (tag - 0xc7)) + 1 };
	case 0xca ... 0xcb: /* a float */
		return (struct token){ TOKEN_OTHER, 4U << (tag - 0xca) };
	case 0xcc ... 0xcf:
		return (struct token){ TOKEN_UNSIGNED, big_endian(c, 1U << (tag - 0xcc)) };
	case 0xd0 ... 0xd3: /* a signed integer */
		return (struct token){ TOKEN_OTHER, 1U << (tag - 0xd0) };
	case 0xd4 ... 0xd8: /* an extension of fixed size */
		return (struct token){ TOKEN_OTHER, (1U << (tag - 0xd4)) + 1 };
	case 0xd9 ... 0xdb:
		return (struct token){ TOKEN_STRING, big_endian(c, 1U << (tag - 0xd9)) };
	case 0xdc ... 0xdd:
		return (struct token){ TOKEN_ARRAY, big_endian(c, 2U << (tag - 0xdc)) };
	case 0xde ... 0xdf:
		return (struct token){ TOKEN_MAP, big_endian(c, 2U << (tag - 0xde)) };
	default:
		return (struct token){ TOKEN_OTHER, 0 };
	}
}

void msgpack_skip(struct cursor *c)
{
	for (uint64_t pending = 1; pending && !c->failed; pending--) {
		struct token token = read_token(c);

		if (token.type == TOKEN_MAP || token.type == TOKEN_ARRAY)
			pending += token.type == TOKEN_MAP ? 2 * token.number : token.number;
		else if (token.type != TOKEN_UNSIGNED)
			cursor_take(c, token.number);
	}
}

static uint64_t expect(struct cursor *c, enum token_type type)
{
	struct cursor start = *c;
	struct token token = read_token(c);

	if (token.type == type)
		return token.number;
	*c = start;
	msgpack_skip(c);
	return 0;
}

uint64_t msgpack_map(struct cursor *c)
{
	return expect(c, TOKEN_MAP);
}

uint64_t msgpack_array(struct cursor *c)
{
	return expect(c, TOKEN_ARRAY);
}

uint64_t msgpack_unsigned(struct cursor *c)
{
	return expect(c, TOKEN_UNSIGNED);
}

struct cursor msgpack_string(struct cursor *c)
{
	return cursor_slice(c, expect(c, TOKEN_STRING));
}
