/* What the parts of the sandbox share. */
#pragma once

#include "schema/replay/sandbox.h"

static inline void note_missing(struct sandbox *sandbox, uint64_t address)
{
	if (!sandbox->missed)
		sandbox->missed_address = address;
	sandbox->missed = true;
}

/* Lanes that the wave does not have are zeroed, so that equal vectors compare equal. */
static inline void finish_vector(const struct sandbox *sandbox, struct vector *vector, bool known)
{
	unsigned count = sandbox->machine->lane_count;

	if (!known) {
		fill_lanes(vector, 0, TAINT_UNKNOWN, UINT64_MAX);
		return;
	}
	memset(vector->taints, 0, sizeof(vector->taints));
	memset(vector->values + count, 0, (MAX_LANES - count) * sizeof(*vector->values));
}

void sandbox_access_private(struct sandbox *sandbox, struct access *access);
void sandbox_access_shared(struct sandbox *sandbox, struct access *access);
