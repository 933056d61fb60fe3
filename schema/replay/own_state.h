/* A copy of a sandbox's registers and scratch, to learn which of them a loop changes. */
#pragma once

#include "schema/replay/sandbox.h"

struct own_state {
	uint32_t sregs[SREG_COUNT];
	uint64_t vectors_filled[VECTOR_COUNT / 64];
	VEC(struct vector) vectors; /* the filled ones in order, then the rows of scratch */
};

void own_state_keep(struct own_state *state, const struct sandbox *sandbox);
/* Adds TAINT to each word that has changed since, in the same run. Words that the wave had not yet
 * touched are left alone. */
void own_state_taint_changes(const struct own_state *state, struct sandbox *sandbox, taint_t taint);
void own_state_deinit(struct own_state *state);
