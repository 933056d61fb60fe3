/* The code objects that have waves or queued dispatches: their images, and their variables. */
#pragma once

#include "capture/memory/code_source.h"
#include "capture/memory/copies.h"
#include "schema/gpu/state.h"

enum {
	CODE_DATA_LIMIT = 1 << 20,    /* of each segment of variables */
	LOADED_CODE_LIMIT = 64 << 20, /* of each other segment, kept when the image is lost */
};

struct used_code {
	const char *uri;
	struct code_source source;
	struct error *error; /* why there is no source */
};

struct used_codes {
	VEC(struct used_code) list;
};

/* PCS are the waves'. The result borrows from STATE. Unless MAY_HOLD_HEAP, an image in the host's
 * memory is taken only if it is shown not to have been freed. */
struct used_codes keep_used_code(struct copies *copies, const struct gpu_state *state,
				 const struct ranges *pcs, bool may_hold_heap);
void used_codes_deinit(struct used_codes *codes);
