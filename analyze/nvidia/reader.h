#pragma once

#include "analyze/gpu/reader.h"

extern const struct gpu_reader nvidia_reader;
