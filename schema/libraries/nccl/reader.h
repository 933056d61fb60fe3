/* Reads RCCL and NCCL, which share their structures, into the rows of libraries/nccl/tables.sql. It
 * needs no symbols and no debug information. docs/nccl.md describes what it relies on. */
#pragma once

#include "schema/libraries/reader.h"

extern const struct library_reader nccl_reader;
