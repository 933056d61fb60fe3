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

/* Such as "4,8" or "4x8". Also gives the number of elements. False if the text is bad or that is
 * past the limit. */
bool shape_parse(const char *text, struct buffer_shape *shape, uint64_t *count);
/* Such as "[1,3]". The caller frees it. */
char *shape_index_text(const struct buffer_shape *shape, uint64_t index);

/* What the options say. Fields that are 0 take their defaults from the named object. */
struct buffer_request {
	const struct element_type *type;
	struct buffer_shape shape;
	uint64_t count;
	int64_t wave_id;
};

#define PLACE_HELP                                                               \
	"A PLACE is an address, or a name as the report prints it: heap+0x28,\n" \
	"barrier_sync[2], lds+0x10, a kernel's argument, or a device or host variable.\n"

/* Their settings are a buffer_request. */
extern const struct option_spec buffer_options[];

/* Takes the first operand. Exits unless an INPUT follows it. */
const char *take_place_argument(struct invocation *call);
