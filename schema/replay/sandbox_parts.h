/* What the parts of the sandbox share. */
#pragma once

#include "schema/replay/sandbox.h"

enum { ROW_SIZE = MAX_LANES * 4 };

static inline void note_missing(struct sandbox *sandbox, uint64_t address)
{
	if (!sandbox->missed)
		sandbox->missed_address = address;
	sandbox->missed = true;
}

static inline void finish_vector(struct vector *vector, bool known)
{
	if (known)
		memset(vector->taints, 0, sizeof(vector->taints));
	else
		fill_lanes(vector, 0, TAINT_UNKNOWN, UINT64_MAX);
}

void sandbox_access_private(struct sandbox *sandbox, struct access *access);
void sandbox_access_shared(struct sandbox *sandbox, struct access *access);
