/* The wave's registers and code. */
#include "schema/replay/sandbox_parts.h"

struct sandbox *sandbox_create(struct memory *memory)
{
	struct sandbox *sandbox = xcalloc(1, sizeof(*sandbox));

	sandbox->memory = memory;
	sandbox->machine.vectors = xmalloc(VECTOR_COUNT * sizeof(struct vector));
	return sandbox;
}

void sandbox_destroy(struct sandbox *sandbox)
{
	free(sandbox->machine.vectors);
	free(sandbox->rows.items);
	map_deinit(&sandbox->row_numbers);
	free(sandbox);
}

void sandbox_start(struct sandbox *sandbox, const struct wave *wave)
{
	struct machine *machine = &sandbox->machine;
	size_t saved = MIN(wave->slot->sgpr_count, SREG_FLAT_SCRATCH);

	*machine = (struct machine){
		.isa = wave->device->family->isa,
		.pc = wave->pc,
		.scc = amdgpu_wave(wave)->scc,
		.mode = amdgpu_wave(wave)->mode,
		.lds_aperture = wave->device->lds_aperture,
		.private_aperture = wave->device->private_aperture,
		.vectors = machine->vectors,
	};
	memcpy(machine->sregs, wave->sgprs, saved * sizeof(uint32_t));
	for (size_t i = saved; i < SREG_COUNT; i++)
		machine->sreg_taints[i] = TAINT_UNKNOWN;
	write_pair(machine, SREG_FLAT_SCRATCH,
		   (struct scalar){ .value = amdgpu_wave(wave)->flat_scratch });
	write_pair(machine, SREG_VCC, (struct scalar){ .value = amdgpu_wave(wave)->vcc });
	write_pair(machine, SREG_EXEC, (struct scalar){ .value = wave->exec });
	machine->sregs[SREG_M0] = amdgpu_wave(wave)->m0;
	machine->sreg_taints[SREG_M0] = 0;

	sandbox->wave = wave;
	sandbox->steps = sandbox->rows.count = 0;
	sandbox->changed_count = sandbox->changing_writes = 0;
	sandbox->changed_too_many = sandbox->missed = false;
	map_clear(&sandbox->row_numbers);
}

void sandbox_decode(struct sandbox *sandbox, uint64_t pc, struct decoded *entry)
{
	enum gpu_isa isa = sandbox->machine.isa;
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	size_t size = sandbox->memory->read(sandbox->memory, pc, bytes, sizeof(bytes));

	entry->pc = pc;
	entry->isa = instruction_decode(isa, bytes, size, &entry->instruction) ? isa : ISA_NONE;
}

void sandbox_fill_vector(struct sandbox *sandbox, unsigned number, struct vector *vector)
{
	const struct wave *wave = sandbox->wave;

	finish_vector(
		vector,
		number < FIRST_AGPR ?
			wave_read_vgpr(wave, sandbox->memory, number, vector->values) :
			wave_read_agpr(wave, sandbox->memory, number - FIRST_AGPR, vector->values));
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
	const struct machine *machine = &sandbox->machine;
	uint64_t state = hash_bytes(0, machine->sregs, sizeof(machine->sregs));

	for (unsigned group = 0; group < COUNT_OF(machine->vectors_filled); group++)
		each_lane(bit, machine->vectors_filled[group])
			state = hash_bytes(state, machine->vectors[group * 64 + bit].values,
					   ROW_SIZE);
	vec_each(row, &sandbox->rows)
		state = hash_bytes(state, row->values, ROW_SIZE);
	return state;
}
