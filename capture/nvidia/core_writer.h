/* Builds a CUDA core in memory. */
#pragma once

#include <elf.h>

#include "schema/base/alloc.h"
#include "schema/base/memory.h"
#include "schema/nvidia/format.h"

/* All zeros is an empty one. */
struct core_writer {
	VEC(uint8_t) bytes;
	VEC(Elf64_Shdr) sections;
	VEC(char) strings;
	size_t body_size; /* where core_writer_finish() began to add; 0 while it is open */
};

/* An entry of a table, which sections can belong to. All zeros is the core itself. */
struct core_owner {
	uint32_t table, entry;
};

/* Returns the section's number. A table can be added empty, for its children's sake, and be filled
 * with core_writer_fill(). */
uint32_t core_writer_add(struct core_writer *writer, enum cuda_section_type type,
			 struct core_owner owner, const void *data, size_t size);
void core_writer_fill(struct core_writer *writer, uint32_t section, const void *data, size_t size);
/* Adds a section with the same bytes as another. */
void core_writer_repeat(struct core_writer *writer, uint32_t section, struct core_owner owner);

/* Takes TEXT, and returns its place in the table of strings. Place 0 has the empty string. */
uint64_t core_writer_add_string(struct core_writer *writer, char *text);

/* The file is then writer->bytes. More can still be added, and it can be finished again. */
void core_writer_finish(struct core_writer *writer);
void core_writer_deinit(struct core_writer *writer);
