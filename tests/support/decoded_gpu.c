#include "tests/support/decoded_gpu.h"

#include "tests/support/test.h"

struct decoded_gpu decoded_gpu_from(struct core_builder *builder)
{
	struct decoded_gpu decoded = { .dump = core_builder_open(builder),
				       .reader = dump_memory_create() };
	const struct dump_note *note = dump_find_note(decoded.dump, GPU_NOTE_OWNER, GPU_NOTE_TYPE);

	decoded.memory = dump_memory_use(decoded.reader, decoded.dump);
	assert_ok(gpu_state_decode(note->data, note->size, decoded.memory, &decoded.state));
	return decoded;
}

void decoded_gpu_deinit(struct decoded_gpu *decoded)
{
	gpu_state_deinit(&decoded->state);
	dump_memory_destroy(decoded->reader);
	dump_close(decoded->dump);
}

struct wave decoded_gpu_wave(struct decoded_gpu *decoded, size_t index)
{
	struct wave wave;

	assert_true(index < decoded->state.waves.count);
	assert_true(wave_read(&decoded->state, &decoded->state.waves.items[index], decoded->memory,
			      &wave));
	return wave;
}
