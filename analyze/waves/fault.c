#include "analyze/waves/fault.h"

#include "schema/base/bits.h"
#include "schema/replay/sandbox.h"

enum { SUSPECT_LIMIT = 32, FUNCTION_SIZE_LIMIT = 1 << 20 };

/* What one instruction asks of global memory. */
struct footprint {
	uint64_t hash; /* of its lanes and addresses; 0 if it makes no such access */
	uint64_t lowest, highest;
	bool is_held; /* the snapshot has memory at each address */
};

/* Runs single instructions, either on the saved registers or on noise. With noise in every register
 * and in every load, any write to a register changes it. */
struct prober {
	struct bus bus;
	struct sandbox *sandbox;
	const struct wave *wave;
	bool uses_noise, completes_accesses;
	uint64_t noise;
	struct footprint footprint;
};

static uint32_t next_noise(struct prober *prober)
{
	prober->noise = hash_mix(prober->noise, 1);
	return (uint32_t)prober->noise;
}

static void fill_with_noise(struct prober *prober, struct vector *vector)
{
	for (size_t lane = 0; lane < MAX_LANES; lane++) {
		vector->values[lane] = next_noise(prober);
		vector->taints[lane] = 0;
	}
}

static void on_fill_vector(struct bus *bus, unsigned number, struct vector *vector)
{
	struct prober *prober = CONTAINER_OF(bus, struct prober, bus);

	if (prober->uses_noise)
		fill_with_noise(prober, vector);
	else
		sandbox_fill_vector(prober->sandbox, number, vector);
}

static uint64_t on_clock(struct bus *bus)
{
	return next_noise(CONTAINER_OF(bus, struct prober, bus));
}

static void add_to_footprint(struct prober *prober, const struct access *access)
{
	struct footprint *footprint = &prober->footprint;

	each_lane(lane, access->lanes) {
		uint64_t first = access->addresses[lane], last = first + access->size - 1;
		uint8_t byte;

		footprint->hash = hash_mix(footprint->hash + lane, first);
		footprint->lowest = MIN(footprint->lowest, first);
		footprint->highest = MAX(footprint->highest, last);
		footprint->is_held = footprint->is_held &&
				     memory_read(prober->sandbox->memory, first, &byte, 1) &&
				     memory_read(prober->sandbox->memory, last, &byte, 1);
	}
}

static bool on_access(struct bus *bus, __attribute__((unused)) struct machine *machine,
		      struct access *access)
{
	struct prober *prober = CONTAINER_OF(bus, struct prober, bus);

	if (access->space == SPACE_GLOBAL)
		add_to_footprint(prober, access);
	if (prober->completes_accesses && access->kind != ACCESS_STORE)
		for (unsigned word = 0; word < access_words(access); word++)
			fill_with_noise(prober, &access->data[word]);
	return prober->completes_accesses;
}

static void restart(struct prober *prober, bool uses_noise)
{
	sandbox_start(prober->sandbox, prober->wave);
	prober->uses_noise = uses_noise;
	for (size_t i = 0; uses_noise && i < SREG_COUNT; i++) {
		prober->sandbox->machine->sregs[i] = next_noise(prober);
		prober->sandbox->machine->sreg_taints[i] = 0;
	}
}

/* An access that is not completed changes no register. */
static enum step_result run_at(struct prober *prober, uint64_t pc, bool completes_accesses)
{
	struct machine *machine = prober->sandbox->machine;

	machine->pc = machine->fall_through = pc;
	prober->completes_accesses = completes_accesses;
	prober->footprint =
		(struct footprint){ .lowest = UINT64_MAX, .is_held = !prober->uses_noise };
	return prober->sandbox->stepper->step(machine, &prober->bus);
}

/* Instructions vary in length, so they are decoded from the start of the function. Fills PCS with
 * the last few that lead straight to the PC, and then the PC. Returns 0 if decoding fails. */
static size_t list_straight_code(struct prober *prober, uint64_t pc, uint64_t pcs[SUSPECT_LIMIT])
{
	size_t count = 0;

	while (pc < prober->wave->pc) {
		restart(prober, true);

		enum step_result result = run_at(prober, pc, true);

		if (count == SUSPECT_LIMIT - 1)
			memmove(pcs, pcs + 1, --count * sizeof(*pcs));
		pcs[count++] = pc;
		if (result != STEP_NEXT && result != STEP_SLEEP && result != STEP_BARRIER)
			count = 0;
		if (prober->sandbox->machine->fall_through <= pc)
			return 0;
		pc = prober->sandbox->machine->fall_through;
	}
	pcs[count++] = pc;
	return pc == prober->wave->pc ? count : 0;
}

/* Whether the access at PCS[0] would go to the same addresses after the code up to the PC has run.
 */
static bool keeps_operands(struct prober *prober, const uint64_t *pcs, size_t count)
{
	restart(prober, true);
	run_at(prober, pcs[0], false);

	uint64_t before = prober->footprint.hash;

	for (size_t i = 0; i + 1 < count; i++)
		if (run_at(prober, pcs[i], true) >= STEP_END)
			return false;
	run_at(prober, pcs[0], false);
	return count == 1 || (before && prober->footprint.hash == before);
}

static struct address_range find_sole_suspect(struct prober *prober, uint64_t function)
{
	struct address_range found = { 0 }, unknown = { 0 };
	uint64_t pcs[SUSPECT_LIMIT];
	size_t count = list_straight_code(prober, function, pcs);

	for (size_t i = 0; i < count; i++) {
		restart(prober, false);

		enum step_result result = run_at(prober, pcs[i], false);
		struct footprint footprint = prober->footprint;

		if (result == STEP_UNKNOWN_INPUT || result == STEP_UNSUPPORTED)
			return unknown;
		if (!footprint.hash)
			continue;
		if (!keeps_operands(prober, pcs + i, count - i) ||
		    (found.size && !footprint.is_held))
			return unknown;
		if (!footprint.is_held)
			found = (struct address_range){ footprint.lowest,
							footprint.highest - footprint.lowest + 1 };
	}
	return found;
}

struct address_range find_fault_range(const struct wave *wave, struct memory *memory,
				      uint64_t function)
{
	struct address_range found = { 0 };

	if ((wave->stop != WAVE_PAGE_FAULT && wave->stop != WAVE_ILLEGAL_ADDRESS) ||
	    wave->has_run_on || !wave->device->vendor->stepper ||
	    wave->pc - function > FUNCTION_SIZE_LIMIT)
		return found;

	struct prober prober = {
		.bus = { .access = on_access, .fill_vector = on_fill_vector, .clock = on_clock },
		.sandbox = sandbox_create(memory),
		.wave = wave,
	};

	if (sandbox_start(prober.sandbox, wave))
		found = find_sole_suspect(&prober, function);
	sandbox_destroy(prober.sandbox);
	return found;
}
