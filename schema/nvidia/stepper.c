/* Connects the SASS stepper to the waves of a CUDA core. */
#include "schema/nvidia/stepper.h"

#include "schema/base/bits.h"
#include "schema/nvidia/code.h"
#include "schema/nvidia/sass/step.h"

/* The two halves of a comparison may be scheduled this many instructions apart. */
enum { CACHED_COUNT = 512, COMPARISON_REACH = 48 };

struct cached_instruction {
	uint64_t address;
	unsigned sm; /* 0 while it is empty */
	enum cuda_fetch fetched;
	enum { HALF_UNASKED, HALF_LOW, HALF_WHOLE } half;
	struct sass_instruction instruction;
};

struct cuda_machine {
	struct sass_machine sass;
	struct memory *memory;
	const struct wave *wave;
	unsigned sm;
	struct cached_instruction cache[CACHED_COUNT];
};

static struct cuda_machine *own(struct machine *machine)
{
	return CONTAINER_OF(machine, struct cuda_machine, sass.machine);
}

static struct cached_instruction *fetch(struct cuda_machine *self, uint64_t address)
{
	struct cached_instruction *entry = &self->cache[address / SASS_SIZE % CACHED_COUNT];

	if (entry->address != address || entry->sm != self->sm) {
		*entry = (struct cached_instruction){ address, .sm = self->sm };
		entry->fetched = cuda_fetch(cuda_wave(self->wave)->core, self->memory, self->sm,
					    address, &entry->instruction);
	}
	return entry;
}

static bool is_same(struct sass_operand a, struct sass_operand b)
{
	return a.kind == b.kind && a.value == b.value;
}

/* Follows the fall-through path until the predicate is used as a carry, or overwritten. */
static bool feeds_high_half(struct cuda_machine *self, uint64_t address, struct sass_operand result)
{
	for (size_t i = 1; i <= COMPARISON_REACH && result.value != SASS_PT; i++) {
		const struct cached_instruction *later = fetch(self, address + i * SASS_SIZE);
		const struct sass_instruction *in = &later->instruction;

		if (later->fetched != FETCH_DECODED)
			continue;
		if (in->operation == SASS_COMPARE && is_same(in->predicates[2], result))
			return true;
		if (is_same(in->predicate_results[0], result) ||
		    is_same(in->predicate_results[1], result))
			break;
	}
	return false;
}

static bool is_low_half(struct sass_machine *sass)
{
	struct cuda_machine *self = own(&sass->machine);
	struct cached_instruction *entry = fetch(self, sass->machine.pc);

	if (entry->half == HALF_UNASKED)
		entry->half = feeds_high_half(self, entry->address,
					      entry->instruction.predicate_results[0]) ?
				      HALF_LOW :
				      HALF_WHOLE;
	return entry->half == HALF_LOW;
}

static struct machine *create(struct memory *memory)
{
	struct cuda_machine *self = xcalloc(1, sizeof(*self));

	self->memory = memory;
	self->sass.is_low_half = is_low_half;
	return &self->sass.machine;
}

static struct sass_identity identity_of(const struct cuda_warp *warp)
{
	struct sass_identity identity = { .is_known = true, .warp = warp->number };

	for (size_t axis = 3; axis--;) {
		uint32_t cluster = warp->grid->entry.cluster_size[axis] ?: 1;

		identity.block[axis] = warp->block[axis];
		identity.block_size[axis] = warp->grid->entry.block_size[axis];
		identity.rank_in_cluster =
			identity.rank_in_cluster * cluster + warp->block[axis] % cluster;
	}
	return identity;
}

static bool start(struct machine *machine, const struct wave *wave)
{
	struct cuda_machine *self = own(machine);
	const struct cuda_warp *warp = cuda_wave(wave)->warp;
	uint32_t predicates[CUDA_PREDICATE_COUNT] = { 0 };
	bool has_predicates = cuda_read_uniform_predicates(wave, self->memory, predicates);

	self->wave = wave;
	self->sm = cuda_wave(wave)->warp->sm;
	self->sass.identity = warp->grid ? identity_of(warp) : (struct sass_identity){ 0 };
	for (size_t i = 0; i < SASS_BANK_COUNT; i++)
		self->sass.banks[i] =
			warp->grid ? warp->grid->banks[i] : (struct address_range){ 0 };
	self->sass.parked = self->sass.synced = self->sass.has_low_half = 0;
	machine->pc = wave->pc;
	machine->lane_count = WARP_SIZE;
	machine->lds_aperture = wave->device->lds_aperture;
	machine->private_aperture = wave->device->private_aperture;
	machine->sregs[SREG_EXEC] = (uint32_t)wave->exec;
	for (size_t i = 0; i < SASS_UNIFORM_LIMIT; i++) {
		machine->sregs[i] = wave->sgprs[i];
		machine->sreg_taints[i] = i < wave->slot->sgpr_count ? 0 : TAINT_UNKNOWN;
	}
	for (size_t i = 0; i < CUDA_PREDICATE_COUNT; i++) {
		machine->sregs[SASS_FIRST_UNIFORM_PREDICATE + i] = predicates[i] != 0;
		machine->sreg_taints[SASS_FIRST_UNIFORM_PREDICATE + i] =
			has_predicates ? 0 : TAINT_UNKNOWN;
	}
	return sass_covers(self->sm) && wave->exec;
}

static enum step_result step(struct machine *machine, struct bus *bus)
{
	const struct cached_instruction *entry = fetch(own(machine), machine->pc);

	if (entry->fetched != FETCH_DECODED)
		return entry->fetched == FETCH_MISSING ? STEP_NO_CODE : STEP_UNSUPPORTED;
	return sass_step(&own(machine)->sass, bus, &entry->instruction);
}

static bool read_vector(struct machine *machine, unsigned number, uint32_t lanes[MAX_LANES])
{
	struct cuda_machine *self = own(machine);

	if (number >= SASS_FIRST_PREDICATE)
		return wave_read_agpr(self->wave, self->memory, number - SASS_FIRST_PREDICATE,
				      lanes);
	return wave_read_vgpr(self->wave, self->memory, number, lanes);
}

/* Kernel parameters are part of bank 0, and have a section even where the bank's is missing. */
static bool read_constant(const struct cuda_machine *self, uint64_t address, void *out, size_t size)
{
	const struct cuda_grid *grid = cuda_wave(self->wave)->warp->grid;

	if (!grid)
		return false;

	uint64_t offset = address - sass_constant_address(&self->sass, 0,
							  (uint32_t)grid->entry.parameters_offset);

	if (range_fits(offset, size, grid->parameters.size))
		address = grid->parameters.start + offset;
	return memory_read(self->memory, address, out, size);
}

static bool read_space(struct machine *machine, enum address_space space, uint64_t address,
		       void *out, size_t size)
{
	struct cuda_machine *self = own(machine);
	uint32_t *row = out;

	if (space == SPACE_LDS)
		return wave_read_lds(self->wave, self->memory, address, out, size);
	if (space == SPACE_CONSTANT)
		return read_constant(self, address, out, size);
	memset(out, 0, size);
	each_lane(lane, self->wave->exec)
		if (!wave_read_private(self->wave, self->memory, (unsigned)lane,
				       address / WARP_SIZE, &row[lane], sizeof(*row)))
			return false;
	return true;
}

static bool is_at_barrier(struct machine *machine, uint64_t *pc, const char **reason)
{
	const struct cuda_part *part = cuda_wave(own(machine)->wave)->part;

	*pc = part->blocked_at;
	if (part->blocker == BLOCKED_BY_WARP)
		*reason = "its lanes wait for the rest of their warp";
	return part->blocker != BLOCKED_BY_NOTHING;
}

static bool follows_call(struct machine *machine, uint64_t address)
{
	const struct cached_instruction *before = fetch(own(machine), address - SASS_SIZE);

	return before->fetched == FETCH_DECODED && before->instruction.operation == SASS_CALL;
}

static const char *mnemonic(struct machine *machine)
{
	const struct cached_instruction *entry = fetch(own(machine), machine->pc);

	return entry->fetched == FETCH_DECODED ? sass_name(&entry->instruction) : NULL;
}

const struct stepper sass_stepper = {
	.create = create,
	.start = start,
	.step = step,
	.read_vector = read_vector,
	.read_space = read_space,
	.is_at_barrier = is_at_barrier,
	.follows_call = follows_call,
	.mnemonic = mnemonic,
};
