/* AMD as a GPU vendor, and the layout of its vector registers and scratch. */
#include "schema/amdgpu/wave.h"
#include "schema/base/bits.h"

enum { WORD = sizeof(uint32_t) };

static bool read_vector(const struct wave *wave, struct memory *memory, enum vector_bank bank,
			unsigned number, uint32_t lanes[MAX_LANES])
{
	uint64_t file = bank == BANK_AGPR ? wave->slot->agprs : wave->slot->vgprs;
	size_t size = wave->slot->lane_count * WORD;

	return !amdgpu_wave(wave)->vgprs_void &&
	       memory_read(memory, file + number * size, lanes, size);
}

static bool read_private(const struct wave *wave, struct memory *memory, unsigned lane,
			 uint64_t address, void *out, size_t size)
{
	struct address_range scratch = wave->slot->scratch;
	uint64_t lanes = wave->slot->lane_count;

	if (amdgpu_wave(wave)->scratch_conflict || !range_fits(address, size, scratch.size / lanes))
		return false;
	/* Lanes are interleaved a word at a time. */
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t word = (address + done) / WORD, byte = (address + done) % WORD;

		part = MIN(size - done, WORD - byte);
		if (!memory_read(memory, scratch.start + (word * lanes + lane) * WORD + byte,
				 (uint8_t *)out + done, part))
			return false;
	}
	return true;
}

const struct gpu_vendor amdgpu_vendor = {
	.name = "amd",
	.sgpr_name = "s",
	.vgpr_name = "v",
	.agpr_name = "a",
	.read_wave = amdgpu_read_wave,
	.read_vector = read_vector,
	.read_private = read_private,
	.system_registers = amdgpu_system_registers,
	.stepper = &amdgpu_stepper,
};
