/* Where each byte of a core goes, decided before any is written. Private to this folder. */
#pragma once

#include "schema/dump/writer.h"

/* Bytes of the core that no piece covers are zeros. */
struct piece {
	uint64_t offset, size;
	const uint8_t *data; /* NULL if it is streamed */
	uint64_t address;
};

/* In the order of the file, which puts first what a cut file needs most. No frame spans two. */
enum core_section {
	SECTION_ELF_HEADER,
	SECTION_NOTES, /* after the program headers */
	SECTION_SMALL_SEGMENTS,
	SECTION_IMAGES,
	SECTION_LARGE_SEGMENTS,
	SECTION_STREAM,
	SECTION_LATE_NOTES,
	SECTION_EARLIER_LOOK,
	SECTION_COUNT,
};

/* A large image gets frames of its own, which are then the same in every dump that holds it. */
enum { LARGE_IMAGE_SIZE = 256 << 10 };

struct large_image {
	uint64_t offset, size, hash;
};

struct core_plan {
	VEC(struct large_image) large_images; /* by offset, in SECTION_IMAGES */
	VEC(struct piece) pieces;	      /* by offset */
	uint64_t section_ends[SECTION_COUNT];
	struct dump_header header;
	/* Zeros for the writer to fill before the late notes, or NULL. */
	uint8_t *holes, *late_facts;
	VEC(void *) buffers;
};

/* The plan points into itself, so it must not move. Deinitialise it even after a failure. */
MUST_CHECK struct error *core_plan_make(const struct dump_contents *contents,
					struct core_plan *plan);
void core_plan_deinit(struct core_plan *plan);
