/* The tree of sections in a CUDA core. */
#pragma once

#include "schema/base/error.h"
#include "schema/base/memory.h"
#include "schema/nvidia/format.h"

/* A full H100 has 1.1 million. */
enum { CUDA_SECTION_LIMIT = 1 << 25 };

struct cuda_section {
	struct address_range bytes; /* in the snapshot's memory */
	uint64_t address;	    /* of what it holds, on the GPU */
	uint32_t owner;		    /* the entry of its parent that it belongs to */
	uint32_t first_child, next; /* 0 for none */
	uint16_t entry_size;
	uint8_t type;
};

/* Section 0 is empty, so it stands for one that is absent. Its children have no other parent. */
struct cuda_sections {
	struct cuda_section *items;
	size_t count;
	size_t lost; /* those that lie outside the file, and are left empty */
};

MUST_CHECK struct error *cuda_sections_read(struct memory *memory, struct address_range file,
					    struct cuda_sections *sections);

#define each_subsection(child, sections, parent)                                           \
	for (const struct cuda_section *child = &(sections)->items[(parent)->first_child]; \
	     child != (sections)->items; child = &(sections)->items[child->next])

/* The children of each entry of a table, as numbers of sections by type. */
struct cuda_children {
	uint32_t of_type[CUDA_SECTION_TYPES];
};

/* Fills CHILDREN for the first COUNT entries of TABLE. */
void cuda_sections_list(const struct cuda_sections *sections, const struct cuda_section *table,
			struct cuda_children *children, size_t count);

static inline size_t cuda_entry_count(const struct cuda_section *table)
{
	return table->entry_size ? table->bytes.size / table->entry_size : 0;
}

/* Reads up to LIMIT entries into an array whose items have SIZE bytes, and returns how many. */
size_t cuda_entries_read(struct memory *memory, const struct cuda_section *table, void *entries,
			 size_t size, size_t limit);
