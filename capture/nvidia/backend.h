#pragma once

#include "capture/gpu/backend.h"

extern const struct gpu_backend nvidia_backend;
