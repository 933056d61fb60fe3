/* The GPU vendors whose state can be read. */
#include "analyze/amdgpu/reader.h"
#include "analyze/nvidia/reader.h"

const struct gpu_reader *const gpu_readers[] = { &amdgpu_reader, &nvidia_reader, NULL };
