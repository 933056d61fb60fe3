/* The inside of a code image, for the code that builds indexes of it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "schema/dwarf/symbolizer.h"
#include "schema/gpu/image.h"

struct code_segment {
	struct address_range range;
	const uint8_t *data;
	bool is_code;
};

/* Something that is built once, by the first thread that needs it. */
struct lazy_part {
	_Atomic(void *) value;
	void (*deinit)(void *value);
};

struct code_image {
	const uint8_t *bytes;
	size_t size;
	void *owned_bytes, *copy;
	Elf *elf, *copy_elf;
	uint16_t machine;
	struct code_image *debug;
	struct address_range extent;
	VEC(struct code_segment) segments; /* the read-only ones */
	struct cursor build_id, metadata, dynamic;
	bool has_debug_info, is_debug_refused, has_compressed_section;

	pthread_mutex_t lock; /* recursive; guards libelf, libdw and the parts */
	Dwarf *dwarf;
	struct symbolizer symbolizer;
	bool tried_dwarf;
	struct lazy_part symbols, kernels, functions, cfi, source_frames, unwind_rows, own_lines;
};

/* On first use, gives PART a value of SIZE zero bytes, which INIT fills unless it is NULL. */
void *image_part(struct code_image *image, struct lazy_part *part, size_t size,
		 void (*init)(void *value, struct code_image *image), void (*deinit)(void *value));

static inline struct code_image *image_lock(struct code_image *image)
{
	pthread_mutex_lock(&image->lock);
	return image;
}

static inline void image_unlock(struct code_image *image)
{
	pthread_mutex_unlock(&image->lock);
}
DEFINE_CLEANUP(struct code_image, image_unlock)

/* Holds the lock to the end of the scope. */
#define LOCK_IMAGE(image)        \
	CLEANUP(image_unlock_at) \
	__attribute__((unused)) struct code_image *locked_ = image_lock(image)

/* From the debug file if that has it, and decompressed. */
struct section image_section(struct code_image *image, const char *name);
