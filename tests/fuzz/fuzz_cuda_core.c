/* The input is a CUDA core. It is loaded, and each wave is unwound, named, replayed and printed. */
#include "analyze/input/snapshot.h"
#include "schema/base/bits.h"
#include "schema/gpu/vendor.h"
#include "schema/replay/replay.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/held_dump.h"

size_t fuzz_changed_runs = 1500;

enum { WAVES_TO_READ = 4 };

static void examine(const struct snapshot *snapshot, struct memory *memory, const struct wave *wave)
{
	const struct gpu_reader *reader = snapshot->gpu_reader;
	struct unwinder *unwinder = reader->create_unwinder(&snapshot->code, memory);
	const struct gpu_stack *stack = reader->unwind(unwinder, wave);
	CLEANUP(replayer_destroy_at) struct replayer *replayer = replayer_create(memory);
	char text[64];

	for (const struct gpu_frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++)
		if (frame->code)
			code_image_source(frame->code->image, frame->address);
	reader->destroy_unwinder(unwinder);
	if (wave->dispatch)
		reader->residency(&snapshot->gpu, wave->dispatch, wave->slot, 1);
	replay_wave(replayer, wave);
	if (wave->device->vendor->print_instruction)
		wave->device->vendor->print_instruction(wave, memory, wave->pc, text, sizeof(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct file_search nowhere;
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	CLEANUP(input_deinit) struct input input = { .path = xstrdup("core") };
	struct image_finder finder = { .store.lock = PTHREAD_MUTEX_INITIALIZER,
				       .search = &nowhere };
	struct snapshot *snapshot = NULL;
	struct wave wave;

	error_destroy(dump_open_bytes(input.path, xmemdup(data, size), size, &input.dump) ?:
			      snapshot_open(&input, &finder, reader, &snapshot));
	for (size_t i = 0; snapshot && i < MIN(snapshot->gpu.waves.count, WAVES_TO_READ); i++) {
		struct code_memory memory = snapshot_memory(snapshot, reader);

		if (wave_read(&snapshot->gpu, &snapshot->gpu.waves.items[i], &memory.memory, &wave))
			examine(snapshot, &memory.memory, &wave);
	}
	snapshot_close(snapshot);
	code_store_deinit(&finder.store);
	return 0;
}
