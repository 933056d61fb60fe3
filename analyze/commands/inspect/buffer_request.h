/* The options with which `memory` and `compare` describe an array. */
#pragma once

#include "analyze/commands/inspect/choice.h"
#include "analyze/commands/inspect/element.h"

#define BUFFER_SIZE_LIMIT (UINT64_C(1) << 40)
enum { SHAPE_RANK_LIMIT = 16 };

/* In C order. */
struct buffer_shape {
	size_t rank; /* 0 if none was given */
	uint64_t sizes[SHAPE_RANK_LIMIT];
};

/* Such as "4,8" or "4x8". False unless its product, which it gives, is within the limit. */
bool shape_parse(const char *text, struct buffer_shape *shape, uint64_t *count);
/* Such as "[1,3]". The caller frees it. */
char *shape_index_text(const struct buffer_shape *shape, uint64_t index);

/* What the options say. All zeros leaves everything to the place. */
struct buffer_request {
	const struct element_type *type;
	struct buffer_shape shape;
	uint64_t count;
	int64_t wave_id;
};

/* clang-format off */
#define BUFFER_SHORT_OPTIONS "t:n:w:"
#define BUFFER_LONG_OPTIONS \
	{ "type", required_argument, NULL, 't' }, \
	{ "count", required_argument, NULL, 'n' }, \
	{ "shape", required_argument, NULL, OPTION_SHAPE }, \
	{ "wave", required_argument, NULL, 'w' }
/* clang-format on */
#define BUFFER_HELP                                                                         \
	"A PLACE is an address, or a name as the report prints it: heap+0x28,\n"            \
	"barrier_sync[2], lds+0x10, a kernel's argument, or a device or host variable.\n\n" \
	"  -t, --type TYPE      " ELEMENT_TYPE_NAMES "\n"                                   \
	"  -n, --count N        how many elements; the default is the rest of the name\n"   \
	"      --shape A,B,...  the same, as an array in C order\n"                         \
	"  -w, --wave ID        the wave whose LDS or kernel arguments are meant\n"

/* False if OPTION is not one of BUFFER_LONG_OPTIONS. Exits on a bad value. */
bool buffer_take_option(struct buffer_request *request, const struct command *command, int option);

/* Takes the first argument that getopt_long() left. Exits unless an INPUT follows it. */
const char *take_place_argument(const struct command *command, int argc, char **argv);
