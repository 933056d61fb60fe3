/* rocSHMEM's own objects in a process: the rows of tables/rocshmem.sql, and the memory behind
 * them. Nothing here fails: what cannot be read is left out or unknown. */
#pragma once

#include "schema/base/ranges.h"
#include "schema/dump/facts.h"
#include "schema/gpu/image.h"
#include "schema/host/modules.h"

struct rocshmem_reader;

struct rocshmem_state {
	struct facts facts; /* empty if the process has no rocSHMEM */
	/* The exact bytes of its control structures, for a dump. They may overlap, and a few may
	 * be unreadable. Doorbells and the heap at large are never among them. */
	struct ranges keep;
	struct address_range heap; /* the symmetric heap; its size is 0 if unknown */
	int64_t pe, pe_count;	   /* -1 if unknown */
};

/* Finds the library's symbols and copies its types: the slow part, for before the pause. It reads
 * no memory and keeps no pointer into MODULES, which is NULL for a core without a host half. */
struct rocshmem_reader *rocshmem_reader_create(struct host_modules *modules);
/* The same for a GPU code object that is loaded at BIAS. It is cheap for one without rocSHMEM, and
 * keeps no pointer into IMAGE. */
void rocshmem_reader_add_code(struct rocshmem_reader *reader, struct code_image *image,
			      uint64_t bias);
/* Whether the host has the library with its debug info, so that code objects can add nothing. */
bool rocshmem_reader_has_host_types(const struct rocshmem_reader *reader);
void rocshmem_reader_destroy(struct rocshmem_reader *reader);
DEFINE_CLEANUP(struct rocshmem_reader, rocshmem_reader_destroy)

/* Reads each object once, and touches no file. Sets all of STATE. */
void rocshmem_read(const struct rocshmem_reader *reader, struct memory *memory,
		   struct rocshmem_state *state);
void rocshmem_state_deinit(struct rocshmem_state *state);
