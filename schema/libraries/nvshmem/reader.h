/* Reads NVSHMEM's PE, heap and barrier slots from the constant that its device code works from. */
#pragma once

#include "schema/libraries/reader.h"

extern const struct library_reader nvshmem_reader;
