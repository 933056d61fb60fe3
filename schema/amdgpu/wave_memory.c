/* The parts of a wave that stay in memory until they are asked for. */
#include <string.h>

#include "schema/amdgpu/wave.h"
#include "schema/base/bits.h"

enum { WORD = sizeof(uint32_t) };

static bool read_vector(const struct wave *wave, struct memory *memory, uint64_t file,
			unsigned number, uint32_t lanes[MAX_LANES])
{
	size_t count = wave->slot->lane_count;

	memset(lanes + count, 0, (MAX_LANES - count) * WORD);
	return !wave->vgprs_void &&
	       memory_read(memory, file + number * count * WORD, lanes, count * WORD);
}

bool wave_read_vgpr(const struct wave *wave, struct memory *memory, unsigned number,
		    uint32_t lanes[MAX_LANES])
{
	return number < wave->slot->vgpr_count &&
	       read_vector(wave, memory, wave->slot->vgprs, number, lanes);
}

bool wave_read_agpr(const struct wave *wave, struct memory *memory, unsigned number,
		    uint32_t lanes[MAX_LANES])
{
	return number < wave->slot->agpr_count &&
	       read_vector(wave, memory, wave->slot->agprs, number, lanes);
}

static bool fits(uint64_t offset, uint64_t size, uint64_t limit)
{
	return offset <= limit && size <= limit - offset;
}

bool wave_read_lds(const struct wave *wave, struct memory *memory, uint64_t offset, void *out,
		   size_t size)
{
	struct address_range lds = wave->slot->workgroup->lds;

	return fits(offset, size, lds.size) && memory_read(memory, lds.start + offset, out, size);
}

bool wave_read_private(const struct wave *wave, struct memory *memory, unsigned lane,
		       uint64_t address, void *out, size_t size)
{
	struct address_range scratch = wave->slot->scratch;
	uint64_t lanes = wave->slot->lane_count;

	if (wave->scratch_conflict || lane >= lanes || !fits(address, size, scratch.size / lanes))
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

bool wave_read_generic(const struct wave *wave, struct memory *memory, unsigned lane,
		       uint64_t address, void *out, size_t size)
{
	struct address_range private = wave->device->private_aperture;

	if (range_holds(wave->device->lds_aperture, address))
		return wave_read_lds(wave, memory, (uint32_t)address, out, size);
	/* A wider aperture, as on gfx1250, encodes its addresses in a way that is not known. */
	if (range_holds(private, address))
		return private.size <= UINT64_C(1) << 32 &&
		       wave_read_private(wave, memory, lane, (uint32_t)address, out, size);
	return memory_read(memory, address, out, size);
}
