#include "schema/replay/own_state.h"

#include <string.h>

void own_state_keep(struct own_state *state, const struct sandbox *sandbox)
{
	const struct machine *machine = sandbox->machine;

	memcpy(state->sregs, machine->sregs, sizeof(state->sregs));
	memcpy(state->vectors_filled, machine->vectors_filled, sizeof(state->vectors_filled));
	state->vectors.count = 0;
	for (unsigned group = 0; group < COUNT_OF(state->vectors_filled); group++)
		each_lane(bit, state->vectors_filled[group])
			vec_push(&state->vectors, machine->vectors[group * 64 + bit]);
	vec_each(row, &sandbox->rows)
		vec_push(&state->vectors, *row);
}

static void taint_changes(const uint32_t *before, const uint32_t *now, size_t count,
			  taint_t *taints, taint_t taint)
{
	for (size_t i = 0; i < count; i++)
		taints[i] |= before[i] != now[i] ? taint : 0;
}

static void taint_changed_lanes(const struct vector *before, struct vector *now, taint_t taint)
{
	taint_changes(before->values, now->values, MAX_LANES, now->taints, taint);
}

void own_state_taint_changes(const struct own_state *state, struct sandbox *sandbox, taint_t taint)
{
	struct machine *machine = sandbox->machine;
	size_t next = 0;

	taint_changes(state->sregs, machine->sregs, SREG_COUNT, machine->sreg_taints, taint);
	for (unsigned group = 0; group < COUNT_OF(state->vectors_filled); group++)
		each_lane(bit, state->vectors_filled[group])
			taint_changed_lanes(&state->vectors.items[next++],
					    &machine->vectors[group * 64 + bit], taint);
	for (size_t row = 0; next < state->vectors.count; row++)
		taint_changed_lanes(&state->vectors.items[next++], &sandbox->rows.items[row],
				    taint);
}

void own_state_deinit(struct own_state *state)
{
	free(state->vectors.items);
}
