/* Reads rocSHMEM's objects into the rows of tables/rocshmem.sql. It keeps their exact bytes, and
 * never a doorbell or the heap at large. */
#pragma once

#include "schema/libraries/reader.h"

extern const struct library_reader rocshmem_reader;
