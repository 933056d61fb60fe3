/* The registers that a wave starts with, by LLVM's AMDGPU kernel ABI. */
#pragma once

#include "schema/gpu/wave.h"
#include "schema/stepper/machine.h"

/* See stepper.launch. */
bool amdgpu_launch(struct machine *machine, struct memory *memory, const struct wave *wave);
