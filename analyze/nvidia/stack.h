/* Call stacks from the return addresses that the driver saved, so nothing is unwound. */
#pragma once

#include "analyze/gpu/reader.h"

struct unwinder *nvidia_create_unwinder(const struct code_map *code, struct memory *memory);
void nvidia_destroy_unwinder(struct unwinder *unwinder);
const struct gpu_stack *nvidia_unwind(struct unwinder *unwinder, const struct wave *wave);
