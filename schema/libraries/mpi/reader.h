/* Reads the peer, tag and communicator of each MPI call that is under way, with no debug build. */
#pragma once

#include "schema/libraries/reader.h"

extern const struct library_reader mpi_reader;
