/* Decodes the AMDGPU note, and the queues and save areas that it leads to. */
#pragma once

#include "schema/amdgpu/family.h"
#include "schema/amdgpu/kfd.h"
#include "schema/gpu/state.h"

/* Fails only if the note is unusable. Reads no wave record, so that a caller can visit each of
 * them once, from any thread. Reads exactly the bytes that it needs. */
MUST_CHECK struct error *gpu_state_decode(const void *note, size_t note_size, struct memory *memory,
					  struct gpu_state *state);
/* Only the code objects and their ranges. Strings are read a byte at a time. */
void gpu_state_decode_code_objects(uint64_t r_debug, struct memory *memory,
				   struct gpu_state *state);
