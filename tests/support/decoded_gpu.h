/* A built core, written, opened and decoded. */
#pragma once

#include "schema/amdgpu/wave.h"
#include "tests/support/core_builder.h"

struct decoded_gpu {
	struct dump *dump;
	struct dump_memory *reader;
	struct memory *memory;
	struct gpu_state state;
};

struct decoded_gpu decoded_gpu_from(struct core_builder *builder);
void decoded_gpu_deinit(struct decoded_gpu *decoded);
struct wave decoded_gpu_wave(struct decoded_gpu *decoded, size_t index);
