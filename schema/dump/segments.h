/* Lists of address ranges that may overlap. */
#pragma once

#include <stdint.h>

#include "schema/base/alloc.h"

/* A GPU's core may have sections in place of segments, which only its vendor's reader can follow.
 * The whole file is then mapped at this address, which no process can use. */
#define DUMP_SECTIONS_ADDRESS UINT64_C(0x7cda000000000000)

struct dump_segment {
	uint64_t start, size;
	uint64_t offset; /* where its first byte is kept; for a reader, in the plain core */
	uint32_t flags;	 /* PF_R, PF_W and PF_X */
	uint32_t layer;	 /* the higher one wins where two overlap */
};

struct dump_segments {
	struct dump_segment *items;
	size_t count, capacity;
};

/* Sorts them by address, and cuts away the bytes that another hides. */
void segments_flatten(struct dump_segments *segments);
/* The one that holds ADDRESS, in a flat list, or NULL. */
const struct dump_segment *segments_find(const struct dump_segments *segments, uint64_t address);
/* Appends the part of SEGMENT from START up to END, if that is not empty. */
void segments_add_part(struct dump_segments *segments, const struct dump_segment *segment,
		       uint64_t start, uint64_t end);
