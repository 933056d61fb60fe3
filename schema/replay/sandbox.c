/* The wave's registers. */
#include "schema/replay/sandbox_parts.h"

struct sandbox *sandbox_create(struct memory *memory)
{
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	sandbox->memory = memory;
	return sandbox;
}

void sandbox_destroy(struct sandbox *sandbox)
{
	if (sandbox->machine)
		free(sandbox->machine->vectors);
	free(sandbox->machine);
	free(sandbox->rows.items);
	map_deinit(&sandbox->row_numbers);
	free(sandbox);
}

bool sandbox_start(struct sandbox *sandbox, const struct wave *wave)
{
	if (!sandbox->machine) {
		sandbox->stepper = wave->device->vendor->stepper;
		sandbox->machine = sandbox->stepper->create(sandbox->memory);
		sandbox->machine->vectors = xmalloc(VECTOR_COUNT * sizeof(struct vector));
	}
	*sandbox->machine = (struct machine){ .vectors = sandbox->machine->vectors };
	sandbox->steps = sandbox->rows.count = 0;
	sandbox->changed_count = sandbox->changing_writes = 0;
	sandbox->changed_too_many = sandbox->missed = false;
	map_clear(&sandbox->row_numbers);
	return sandbox->stepper->start(sandbox->machine, wave);
}

void sandbox_fill_vector(struct sandbox *sandbox, unsigned number, struct vector *vector)
{
	finish_vector(sandbox, vector,
		      sandbox->stepper->read_vector(sandbox->machine, number, vector->values));
}

void sandbox_access(struct sandbox *sandbox, struct access *access)
{
	if (access->space == SPACE_PRIVATE)
		sandbox_access_private(sandbox, access);
	else
		sandbox_access_shared(sandbox, access);
}

uint64_t sandbox_private_state(const struct sandbox *sandbox)
{
	const struct machine *machine = sandbox->machine;
	uint64_t state = hash_bytes(0, machine->sregs, sizeof(machine->sregs));

	for (unsigned group = 0; group < COUNT_OF(machine->vectors_filled); group++)
		each_lane(bit, machine->vectors_filled[group])
			state = hash_bytes(state, machine->vectors[group * 64 + bit].values,
					   private_row_size(machine));
	vec_each(row, &sandbox->rows)
		state = hash_bytes(state, row->values, private_row_size(machine));
	return state;
}
