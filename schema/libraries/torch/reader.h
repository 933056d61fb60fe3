/* Reads which process group each of gloo's worker threads serves in PyTorch. */
#pragma once

#include "schema/libraries/reader.h"

extern const struct library_reader torch_reader;
