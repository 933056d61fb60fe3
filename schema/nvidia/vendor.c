/* NVIDIA as a GPU vendor. Registers R0 and up are its VGPRs, uniform registers its SGPRs, and
 * predicates its AGPRs. */
#include <string.h>

#include "schema/base/bits.h"
#include "schema/nvidia/code.h"
#include "schema/nvidia/stepper.h"

static enum wave_stop stop_of(const struct cuda_part *part)
{
	/* By CUDBGException_t. */
	static const enum wave_stop stops[] = {
		[4] = WAVE_ILLEGAL_INSTRUCTION,	 [5] = WAVE_OUT_OF_RANGE_ADDRESS,
		[6] = WAVE_MISALIGNED_ADDRESS,	 [7] = WAVE_ILLEGAL_ADDRESS,
		[8] = WAVE_INVALID_PC,		 [9] = WAVE_STACK_OVERFLOW,
		[10] = WAVE_ILLEGAL_ADDRESS,	 [12] = WAVE_FAILED_ASSERTION,
		[14] = WAVE_ILLEGAL_ADDRESS,	 [17] = WAVE_OUT_OF_RANGE_ADDRESS,
		[19] = WAVE_STACK_OVERFLOW,	 [23] = WAVE_INVALID_PC,
		[24] = WAVE_INVALID_PC,		 [25] = WAVE_ILLEGAL_INSTRUCTION,
		[26] = WAVE_ILLEGAL_INSTRUCTION, [27] = WAVE_ILLEGAL_INSTRUCTION,
		[28] = WAVE_ILLEGAL_INSTRUCTION, [29] = WAVE_OUT_OF_RANGE_ADDRESS,
		[30] = WAVE_PAGE_FAULT,		 [35] = WAVE_STACK_OVERFLOW,
	};

	if (!part->exception)
		return part->is_at_breakpoint ? WAVE_BREAKPOINT : WAVE_NOT_STOPPED;
	return (part->exception < COUNT_OF(stops) ? stops[part->exception] : 0) ?: WAVE_OTHER_FAULT;
}

static bool read_wave(const struct gpu_state *state, struct memory *memory, struct wave *wave)
{
	const struct cuda_core *core = cuda_core_of(state);
	const struct cuda_part *part = &core->parts.items[wave->slot - state->waves.items];
	const struct cuda_warp *warp = &core->warps.items[part->warp];

	*cuda_wave(wave) = (struct cuda_wave){ core, warp, part };
	wave->dispatch = wave->slot->workgroup->queue->sole_dispatch;
	/* A warp runs on for a while after a fault. */
	wave->pc = part->error_pc ?: part->pc;
	wave->has_run_on = part->exception && part->error_pc != part->pc;
	wave->exec = wave->existing_lanes = part->lanes;
	wave->stop = stop_of(part);
	wave->has_identity = warp->grid;
	memcpy(wave->workgroup, warp->block, sizeof(wave->workgroup));
	wave->wave_in_group = warp->number;
	return memory_read(memory, wave->slot->sgprs, wave->sgprs,
			   wave->slot->sgpr_count * sizeof(*wave->sgprs));
}

static bool read_section(const struct wave *wave, struct memory *memory, uint32_t number,
			 uint64_t offset, void *out, size_t size)
{
	struct address_range bytes = cuda_wave(wave)->core->sections.items[number].bytes;

	return range_fits(offset, size, bytes.size) &&
	       memory_read(memory, bytes.start + offset, out, size);
}

/* Lanes of other waves, and those that have exited, stay 0. */
static bool read_vector(const struct wave *wave, struct memory *memory, enum vector_bank bank,
			unsigned number, uint32_t lanes[MAX_LANES])
{
	each_lane(lane, wave->exec) {
		const struct cuda_lane *saved = &cuda_wave(wave)->warp->lanes[lane];

		if (!read_section(wave, memory,
				  bank == BANK_AGPR ? saved->predicates : saved->registers,
				  number * sizeof(*lanes), &lanes[lane], sizeof(*lanes)))
			return false;
		if (bank == BANK_AGPR)
			lanes[lane] = lanes[lane] != 0;
	}
	return true;
}

bool cuda_read_uniform_predicates(const struct wave *wave, struct memory *memory,
				  uint32_t values[CUDA_PREDICATE_COUNT])
{
	values[CUDA_PREDICATE_COUNT - 1] = 1;
	return read_section(wave, memory, cuda_wave(wave)->warp->uniform_predicates, 0, values,
			    (CUDA_PREDICATE_COUNT - 1) * sizeof(*values));
}

/* The core holds the top of each lane's local memory, where its stack is. */
static bool read_private(const struct wave *wave, struct memory *memory, unsigned lane,
			 uint64_t address, void *out, size_t size)
{
	const struct cuda_wave *own = cuda_wave(wave);
	uint32_t number = own->warp->lanes[lane].local_memory;

	return read_section(wave, memory, number,
			    address - own->core->sections.items[number].address, out, size);
}

static size_t system_registers(const struct wave *wave,
			       struct system_register registers[SYSTEM_REGISTER_LIMIT])
{
	const struct cuda_wave *own = cuda_wave(wave);
	const struct system_register all[] = {
		{ "pc", 8, wave->pc },
		{ "exec", 4, wave->exec },
		{ "saved_pc", 8, own->part->pc },
		{ "valid_lanes", 4, own->warp->valid_lanes },
		{ "active_lanes", 4, own->warp->active_lanes },
		{ "exception", 4, own->part->exception },
		{ "sm", 4, own->warp->sm_id },
		{ "warp", 4, own->warp->slot_id },
	};

	memcpy(registers, all, sizeof(all));
	return COUNT_OF(all);
}

static bool print_instruction(const struct wave *wave, struct memory *memory, uint64_t address,
			      char *text, size_t size)
{
	const struct cuda_wave *own = cuda_wave(wave);
	struct sass_instruction instruction;
	char whole[SASS_TEXT_SIZE] = "";
	enum cuda_fetch fetched =
		cuda_fetch(own->core, memory, own->warp->sm, address, &instruction);

	if (fetched == FETCH_DECODED)
		sass_format(&instruction, whole);
	snprintf(text, size, "%s", whole);
	return fetched != FETCH_MISSING;
}

const struct gpu_vendor nvidia_vendor = {
	.name = "nvidia",
	.sgpr_name = "UR",
	.vgpr_name = "R",
	.agpr_name = "P",
	.read_wave = read_wave,
	.read_vector = read_vector,
	.read_private = read_private,
	.system_registers = system_registers,
	.stepper = &sass_stepper,
	.instruction_size = SASS_SIZE,
	.print_instruction = print_instruction,
};
