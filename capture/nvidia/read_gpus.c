#include <string.h>

#include "capture/nvidia/reading.h"
#include "schema/base/bits.h"
#include "schema/gpu/image.h"
#include "schema/libraries/table/readers.h"
#include "schema/nvidia/barriers.h"
#include "schema/replay/replay.h"

/* Where the core so far lies among the GPU's memory, which has no such address. */
#define CORE_ADDRESS (UINT64_C(1) << 62)

/* At about 0.1 ms a lane, this bounds the pause. */
enum { LANE_LIMIT = 8192, WINDOW_SIZE = 32 };

/* The core so far, the code, and the GPU's memory. */
struct reading_memory {
	struct memory memory;
	struct gpu_reading *reading;
};

static size_t read_any(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct gpu_reading *reading = CONTAINER_OF(memory, struct reading_memory, memory)->reading;

	if (address < CORE_ADDRESS)
		return read_code(reading, address, out, size) ?:
			       read_global(reading, address, out, size);
	if (!range_fits(address - CORE_ADDRESS, size, reading->core.bytes.count))
		return 0;
	memcpy(out, reading->core.bytes.items + (address - CORE_ADDRESS), size);
	return size;
}

/* As the analyzer will see it. */
static struct error *decode_so_far(struct reading_memory *view, struct gpu_state *state)
{
	struct gpu_reading *reading = view->reading;
	struct cuda_barriers barriers = { 0 };

	core_writer_finish(&reading->core);
	TRY(cuda_core_decode(&view->memory,
			     (struct address_range){ CORE_ADDRESS, reading->core.bytes.count },
			     state));
	if (cuda_core_of(state)->warps.count != reading->warps.count)
		return error_new("it has more warps than the limit");
	vec_each(module, &reading->modules)
		cubin_add_relocations(&(*module)->cubin, &cuda_core_of(state)->relocations);
	cuda_find_barriers(state, &view->memory, &barriers);
	free(barriers.list.items);
	return NULL;
}

static void read_unblocked_lanes(struct gpu_reading *reading, const struct cuda_core *core)
{
	int left = LANE_LIMIT;

	vec_each(part, &core->parts) {
		if (part->blocker)
			continue;
		left -= __builtin_popcount(part->lanes);
		if (left < 0)
			reading->advice =
				"more than 8,192 of its threads are at no barrier, so the state of the later ones is unknown";
		else
			read_lanes(reading, &reading->warps.items[part->warp], part->lanes);
	}
}

/* So that the polled word is kept where replay fails. */
static void keep_windows(struct reading_memory *view, const struct wave *wave)
{
	uint32_t low[MAX_LANES], high[MAX_LANES];
	size_t lane = (size_t)__builtin_ctzll(wave->exec);

	for (unsigned number = 0; wave_read_vgpr(wave, &view->memory, number, low) &&
				  wave_read_vgpr(wave, &view->memory, number + 1, high);
	     number += 2)
		if (high[lane] && high[lane] >> 16 == 0)
			keep_window(view->reading, (uint64_t)high[lane] << 32 | low[lane],
				    WINDOW_SIZE);
}

static void replay_waves(struct reading_memory *view, const struct gpu_state *state)
{
	CLEANUP(replayer_destroy_at) struct replayer *replayer = replayer_create(&view->memory);
	struct wave wave;

	vec_each(slot, &state->waves) {
		if (!wave_read(state, slot, &view->memory, &wave))
			continue;

		const struct replay_result *result = replay_wave(replayer, &wave);

		/* The report shows a polled word's neighbours. */
		for (size_t i = 0; i < result->wait_count; i++)
			if (!result->waits[i].in_lds)
				keep_window(view->reading, result->waits[i].address - WINDOW_SIZE,
					    3 * (size_t)WINDOW_SIZE);
		if (result->state == WAVE_UNKNOWN)
			keep_windows(view, &wave);
	}
	view->reading->wave_count = (uint32_t)state->waves.count;
}

static void add_symbols(struct library_readers *readers, const struct cubin *cubin)
{
	CLEANUP(code_image_destroy_at) struct code_image *image = NULL;
	void *bytes;
	size_t size;
	CLEANUP(error_destroy_at)
	struct error *error =
		cubin_summarise(cubin, &bytes, &size) ?: code_image_create(bytes, size, &image);

	if (!error)
		library_readers_add_code(readers, image, 0);
}

/* What they read is kept by being read. The analyzer runs them again for their facts. */
static void run_library_readers(struct reading_memory *view, const struct gpu_state *state)
{
	CLEANUP(library_readers_destroy_at)
	struct library_readers *readers = library_readers_create(NULL);
	CLEANUP(library_state_deinit) struct library_state found = LIBRARY_STATE_EMPTY;
	const struct library_process process = { &view->memory, .gpu = state };

	vec_each(module, &view->reading->modules)
		add_symbols(readers, &(*module)->cubin);
	library_readers_read(readers, &process, &found);
	library_readers_read_gpu(&process, &found);
	vec_each(range, &found.keep.list)
		if (range->start < CORE_ADDRESS)
			read_global(view->reading, range->start, NULL, range->size);
	view->reading->pe = found.pe;
}

struct error *gpu_reading_take(struct gpu_reading *reading)
{
	struct reading_memory view = { { read_any }, reading };
	CLEANUP(gpu_state_deinit) struct gpu_state state = { 0 };

	TRY(read_devices(reading));
	TRY(decode_so_far(&view, &state));
	read_unblocked_lanes(reading, cuda_core_of(&state));
	gpu_state_deinit(&state);
	TRY(decode_so_far(&view, &state));
	run_library_readers(&view, &state);
	replay_waves(&view, &state);
	return NULL;
}

struct gpu_reading_result gpu_reading_finish(struct gpu_reading *reading)
{
	write_modules(reading);
	write_global(reading);
	core_writer_finish(&reading->core);
	return (struct gpu_reading_result){ reading->core.bytes.items, reading->core.bytes.count,
					    reading->wave_count, reading->pe, reading->advice };
}

struct gpu_reading *gpu_reading_create(struct cuda_attachment *attachment)
{
	struct gpu_reading *reading = xcalloc(1, sizeof(*reading));

	reading->gpus = attachment;
	fetch_large_images(reading);
	return reading;
}
