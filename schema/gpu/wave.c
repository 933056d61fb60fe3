#include "schema/gpu/wave.h"

#include <string.h>

#include "schema/gpu/vendor.h"

bool wave_read(const struct gpu_state *state, const struct wave_slot *slot, struct memory *memory,
	       struct wave *wave)
{
	*wave = (struct wave){ .slot = slot, .device = slot->workgroup->queue->device };
	return wave->device->vendor->read_wave(state, memory, wave);
}

bool wave_read_vgpr(const struct wave *wave, struct memory *memory, unsigned number,
		    uint32_t lanes[MAX_LANES])
{
	memset(lanes, 0, MAX_LANES * sizeof(*lanes));
	return number < wave->slot->vgpr_count &&
	       wave->device->vendor->read_vector(wave, memory, BANK_VGPR, number, lanes);
}

bool wave_read_agpr(const struct wave *wave, struct memory *memory, unsigned number,
		    uint32_t lanes[MAX_LANES])
{
	memset(lanes, 0, MAX_LANES * sizeof(*lanes));
	return number < wave->slot->agpr_count &&
	       wave->device->vendor->read_vector(wave, memory, BANK_AGPR, number, lanes);
}

bool wave_read_lds(const struct wave *wave, struct memory *memory, uint64_t offset, void *out,
		   size_t size)
{
	struct address_range lds = wave->slot->workgroup->lds;

	return range_fits(offset, size, lds.size) &&
	       memory_read(memory, lds.start + offset, out, size);
}

bool wave_read_private(const struct wave *wave, struct memory *memory, unsigned lane,
		       uint64_t address, void *out, size_t size)
{
	return lane < wave->slot->lane_count &&
	       wave->device->vendor->read_private(wave, memory, lane, address, out, size);
}

bool wave_read_generic(const struct wave *wave, struct memory *memory, unsigned lane,
		       uint64_t address, void *out, size_t size)
{
	struct address_range lds = wave->device->lds_aperture;
	struct address_range private = wave->device->private_aperture;

	if (range_holds(lds, address))
		return wave_read_lds(wave, memory, (uint32_t)(address - lds.start), out, size);
	/* A wider aperture, as on gfx1250, encodes its addresses in a way that is not known. */
	if (range_holds(private, address))
		return private.size <= UINT64_C(1) << 32 &&
		       wave_read_private(wave, memory, lane, address - private.start, out, size);
	return memory_read(memory, address, out, size);
}

size_t wave_system_registers(const struct wave *wave,
			     struct system_register registers[SYSTEM_REGISTER_LIMIT])
{
	return wave->device->vendor->system_registers(wave, registers);
}

const char *wave_stop_name(enum wave_stop stop)
{
	static const char *const names[] = {
		[WAVE_HALTED] = "halted",
		[WAVE_BREAKPOINT] = "breakpoint",
		[WAVE_ABORTED] = "abort",
		[WAVE_DEBUG_TRAP] = "debug trap",
		[WAVE_TRAPPED] = "trap",
		[WAVE_PAGE_FAULT] = "page fault",
		[WAVE_ILLEGAL_ADDRESS] = "illegal address",
		[WAVE_ILLEGAL_INSTRUCTION] = "illegal instruction",
		[WAVE_ARITHMETIC_EXCEPTION] = "arithmetic exception",
		[WAVE_FATAL_HALT] = "fatal halt",
		[WAVE_FAILED_ASSERTION] = "failed assertion",
		[WAVE_MISALIGNED_ADDRESS] = "misaligned address",
		[WAVE_OUT_OF_RANGE_ADDRESS] = "out-of-range address",
		[WAVE_STACK_OVERFLOW] = "stack overflow",
		[WAVE_INVALID_PC] = "invalid PC",
		[WAVE_OTHER_FAULT] = "hardware exception",
	};

	return names[stop];
}
