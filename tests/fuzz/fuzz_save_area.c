/* Decodes a GPU note over memory. The input is the note's size as two bytes and the note, then
 * pieces of memory, each after its address and size. All other bytes of memory read as 0x01, so
 * that an input needs no bulky registers. */
#include "schema/amdgpu/wave.h"
#include "schema/base/bits.h"
#include "schema/base/cursor.h"
#include "tests/fuzz/fuzz.h"

enum { WAVES_TO_READ = 64 };

struct pieces {
	struct memory memory;
	struct cursor cursor;
	size_t budget; /* endless memory would reach every limit, slowly */
};

static size_t read_pieces(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct pieces *pieces = CONTAINER_OF(memory, struct pieces, memory);

	if (size + 64 > pieces->budget)
		return 0;
	pieces->budget -= size + 64;
	memset(out, 1, size);
	for (struct cursor cursor = pieces->cursor; cursor_left(&cursor);) {
		uint64_t skip = address - cursor_u64(&cursor);
		struct cursor piece = cursor_slice(&cursor, cursor_u16(&cursor));

		if (piece.data && skip < piece.size)
			memcpy(out, piece.data + skip, MIN(size, piece.size - skip));
	}
	return size;
}

static void read_wave(const struct gpu_state *state, const struct wave_slot *slot,
		      struct memory *memory)
{
	struct system_register registers[SYSTEM_REGISTER_LIMIT];
	uint32_t lanes[MAX_LANES];
	struct wave wave;

	if (slot->hwregs - slot->record.start >= slot->record.size || !slot->workgroup)
		abort();
	if (!wave_read(state, slot, memory, &wave))
		return;
	wave_stop_name(wave.stop);
	wave_system_registers(&wave, registers);
	wave_read_vgpr(&wave, memory, slot->vgpr_count - 1U, lanes);
	wave_read_agpr(&wave, memory, 0, lanes);
	wave_read_lds(&wave, memory, amdgpu_wave(&wave)->m0, lanes, sizeof(lanes));
	wave_read_private(&wave, memory, 1, 3, lanes, 7);
	wave_read_generic(&wave, memory, 1, amdgpu_wave(&wave)->vcc, lanes, 7);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pieces pieces = { { read_pieces }, cursor_over(data, size), 1 << 18 };
	struct cursor note = cursor_slice(&pieces.cursor, cursor_u16(&pieces.cursor));
	CLEANUP(gpu_state_deinit) struct gpu_state state = { 0 };

	error_destroy(gpu_state_decode(note.data, note.size, &pieces.memory, &state));
	for (size_t i = 0; i < MIN(state.waves.count, WAVES_TO_READ); i++)
		read_wave(&state, &state.waves.items[i], &pieces.memory);
	return 0;
}
