/* Lets replay step a saved AMD wave. */
#include "schema/stepper/stepper.h"
#include "schema/amdgpu/isa/instruction.h"
#include "schema/amdgpu/isa/launch.h"
#include "schema/amdgpu/layout.h"
#include "schema/amdgpu/wave.h"
#include "schema/base/bits.h"

enum { DECODED_COUNT = 512 };

struct amdgpu_machine {
	struct machine machine;
	struct memory *memory;
	const struct wave *wave;
	enum gpu_isa isa;
	char mnemonic[INSTRUCTION_NAME_SIZE];
	struct decoded {
		uint64_t pc;
		enum gpu_isa isa; /* ISA_NONE if there is no instruction at PC */
		unsigned lane_count;
		struct instruction instruction;
	} decoded[DECODED_COUNT];
};

static struct amdgpu_machine *own(struct machine *machine)
{
	return CONTAINER_OF(machine, struct amdgpu_machine, machine);
}

static struct machine *create(struct memory *memory)
{
	struct amdgpu_machine *amdgpu = xcalloc(1, sizeof(*amdgpu));

	amdgpu->memory = memory;
	return &amdgpu->machine;
}

static bool has_clusters(const struct gpu_dispatch *dispatch)
{
	return (dispatch->cluster_size[0] | dispatch->cluster_size[1] | dispatch->cluster_size[2]) >
	       1;
}

/* From gfx12 on, kernels read their coordinates from ttmp7 (y and z) and ttmp9 (x). Bit 30 of ttmp8
 * says whether ttmp7 was written. */
static void restore_coordinates(struct machine *machine, const struct wave *wave)
{
	const uint32_t *ttmps = amdgpu_wave(wave)->ttmps;

	for (unsigned i = bit_of(ttmps[8], 30) ? 7 : 8; i <= 9; i++) {
		machine->sregs[SREG_FIRST_TTMP + i] = ttmps[i];
		machine->sreg_taints[SREG_FIRST_TTMP + i] = 0;
	}
	/* gfx1250's code first asks whether it is in a cluster, which only the packet records. */
	if (wave->dispatch && !has_clusters(wave->dispatch))
		machine->sreg_taints[SREG_CLUSTER_STATE] = 0;
}

static bool start(struct machine *machine, const struct wave *wave)
{
	enum gpu_isa isa = wave->device->family->isa;
	size_t saved = MIN(wave->slot->sgpr_count, ordinary_sreg_count(isa));

	own(machine)->wave = wave;
	own(machine)->isa = isa;
	machine->pc = wave->pc;
	machine->lane_count = wave->slot->lane_count;
	machine->mode = amdgpu_wave(wave)->mode;
	machine->lds_aperture = wave->device->lds_aperture;
	machine->private_aperture = wave->device->private_aperture;
	memcpy(machine->sregs, wave->sgprs, saved * sizeof(uint32_t));
	for (size_t i = saved; i < SREG_COUNT; i++)
		machine->sreg_taints[i] = TAINT_UNKNOWN;
	write_pair(machine, scratch_base_sreg(isa),
		   (struct scalar){ .value = amdgpu_wave(wave)->flat_scratch });
	write_pair(machine, SREG_VCC, (struct scalar){ .value = amdgpu_wave(wave)->vcc });
	write_pair(machine, SREG_EXEC, (struct scalar){ .value = wave->exec });
	/* In wave32, vcc's high word is one more ordinary register. */
	if (machine->lane_count == 32)
		machine->sregs[SREG_VCC + 1] = wave->sgprs[SREG_VCC + 1];
	if (isa >= ISA_GFX12)
		restore_coordinates(machine, wave);
	machine->sregs[SREG_M0] = amdgpu_wave(wave)->m0;
	machine->sregs[SREG_SCC] = amdgpu_wave(wave)->scc;
	machine->sreg_taints[SREG_M0] = machine->sreg_taints[SREG_SCC] = 0;
	return true;
}

static bool launch(struct machine *machine)
{
	return amdgpu_launch(machine, own(machine)->memory, own(machine)->wave);
}

/* NULL if the bytes are missing or are no instruction. Lasts until the next call. */
static const struct instruction *fetch(struct amdgpu_machine *amdgpu, uint64_t pc)
{
	struct decoded *entry = &amdgpu->decoded[pc / 4 % DECODED_COUNT];
	enum gpu_isa isa = amdgpu->isa;
	unsigned lane_count = amdgpu->machine.lane_count;

	if (entry->pc != pc || entry->isa != isa || entry->lane_count != lane_count) {
		uint8_t bytes[MAX_INSTRUCTION_SIZE];
		size_t size = amdgpu->memory->read(amdgpu->memory, pc, bytes, sizeof(bytes));

		entry->pc = pc;
		entry->lane_count = lane_count;
		entry->isa = instruction_decode(isa, lane_count, bytes, size, &entry->instruction) ?
				     isa :
				     ISA_NONE;
	}
	return entry->isa != ISA_NONE ? &entry->instruction : NULL;
}

static enum step_result step(struct machine *machine, struct bus *bus)
{
	const struct instruction *instruction = fetch(own(machine), machine->pc);

	return instruction ? machine_step(machine, bus, instruction) : STEP_NO_CODE;
}

static bool read_vector(struct machine *machine, unsigned number, uint32_t lanes[MAX_LANES])
{
	const struct amdgpu_machine *amdgpu = own(machine);

	return number < FIRST_AGPR || amdgpu->isa == ISA_GFX1250 ?
		       wave_read_vgpr(amdgpu->wave, amdgpu->memory, number, lanes) :
		       wave_read_agpr(amdgpu->wave, amdgpu->memory, number - FIRST_AGPR, lanes);
}

/* Private addresses are those of the wave's scratch in the process. */
static bool read_space(struct machine *machine, enum address_space space, uint64_t address,
		       void *out, size_t size)
{
	const struct amdgpu_machine *amdgpu = own(machine);

	if (space == SPACE_LDS)
		return wave_read_lds(amdgpu->wave, amdgpu->memory, address, out, size);
	return range_holds(amdgpu->wave->slot->scratch, address) &&
	       memory_read(amdgpu->memory, address, out, size);
}

/* Whether hardware saves the barrier's PC or the next one is unconfirmed, so both are accepted. */
static bool is_at_barrier(struct machine *machine, uint64_t *pc, const char **reason)
{
	enum { STATE_BARRIER_COMPLETE = 2, STATE_NAMED_BARRIER_COMPLETE };
	const struct amdgpu_wave *saved = amdgpu_wave(own(machine)->wave);
	const struct instruction *instruction = fetch(own(machine), *pc = machine->pc);

	if (instruction && instruction->operation == OP_BARRIER_WAIT) {
		int barrier = (int16_t)instruction->immediate;
		uint32_t state = saved->hwregs[HWREG_GFX12_STATE];

		/* If every member has signalled, the wave is about to go on. */
		if (barrier == BARRIER_OF_WORKGROUP)
			return !bit_of(state, STATE_BARRIER_COMPLETE);
		if (barrier >= 0 && bit_of(state, STATE_NAMED_BARRIER_COMPLETE))
			return false;
		*reason = barrier >= 0 ?
				  "it waits at a named barrier, which only some waves may use" :
				  "it waits at a barrier of several workgroups";
		return true;
	}
	if (saved->in_barrier_bit && !(instruction && instruction->operation == OP_BARRIER))
		instruction = fetch(own(machine), *pc -= 4);
	return instruction && instruction->operation == OP_BARRIER;
}

static bool follows_call(struct machine *machine, uint64_t address)
{
	const struct instruction *before = fetch(own(machine), address - 4);

	return before && instruction_is_call(before);
}

static const char *mnemonic(struct machine *machine)
{
	const struct instruction *instruction = fetch(own(machine), machine->pc);

	return instruction ? instruction_name(instruction, own(machine)->mnemonic) : NULL;
}

const struct stepper amdgpu_stepper = {
	.create = create,
	.start = start,
	.launch = launch,
	.step = step,
	.read_vector = read_vector,
	.read_space = read_space,
	.is_at_barrier = is_at_barrier,
	.follows_call = follows_call,
	.mnemonic = mnemonic,
};
