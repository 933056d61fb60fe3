/* Sets of addresses. */
#pragma once

#include "schema/base/alloc.h"
#include "schema/base/memory.h"

enum { PAGE_BYTES = 4096 };

struct ranges {
	VEC(struct address_range) list;
};

/* Addresses are untrusted, so these saturate and never wrap around. */
uint64_t range_end(struct address_range range);
struct address_range range_around(struct address_range range, uint64_t before, uint64_t after);
struct address_range range_pages(struct address_range range);
/* Its size is 0 if they do not meet. */
struct address_range range_overlap(struct address_range a, struct address_range b);

#define each_page(address, range)                                    \
	for (uint64_t address = range_pages(range).start,            \
		      end_##address = range_end(range_pages(range)); \
	     address < end_##address; address += PAGE_BYTES)

void ranges_add(struct ranges *ranges, struct address_range range);
/* Sorts, and joins those that touch. */
void ranges_merge(struct ranges *ranges);
void ranges_deinit(struct ranges *ranges);
