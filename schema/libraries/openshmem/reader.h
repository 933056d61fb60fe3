/* Reads the variable and the condition of each OpenSHMEM `wait_until` call on the host. */
#pragma once

#include "schema/libraries/reader.h"

extern const struct library_reader openshmem_reader;
