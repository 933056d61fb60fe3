/* One GPU code object. Addresses are those of the file, before any load bias. Every call is
 * safe from any thread, indexes are built on first use, and results last as long as the image. */
#pragma once

#include <elfutils/libdw.h>

#include "schema/base/error.h"
#include "schema/base/memory.h"

struct code_image;

/* Takes BYTES, which came from malloc, even on failure. They are never changed. */
MUST_CHECK struct error *code_image_create(void *bytes, size_t size, struct code_image **image);
/* BYTES stay the caller's, and must outlast the image. */
MUST_CHECK struct error *code_image_borrow(const void *bytes, size_t size,
					   struct code_image **image);
void code_image_destroy(struct code_image *image);
DEFINE_CLEANUP(struct code_image, code_image_destroy)

/* Takes symbols, DWARF and CFI from an unstripped copy, and owns it even on failure. It must have
 * the same build id, or else the same code. Call this before anything is looked up. */
MUST_CHECK struct error *code_image_add_debug_file(struct code_image *image,
						   struct code_image *debug);

/* The whole file. */
const void *code_image_file(const struct code_image *image, size_t *size);
/* From the first loaded byte to the last. */
struct address_range code_image_extent(const struct code_image *image);
/* The bytes from ADDRESS to the end of its segment; NULL unless that is loaded read-only. */
const uint8_t *code_image_bytes(const struct code_image *image, uint64_t address, size_t *size);
bool code_image_has_debug_info(const struct code_image *image);

/* libdw serves one thread at a time. NULL, with no lock held, if there is no usable DWARF. The
 * handle never opens another file. Symbols may be looked up while it is held. */
Dwarf *code_image_lock_dwarf(struct code_image *image);
void code_image_unlock_dwarf(struct code_image *image);

enum code_symbol_kind { SYMBOL_FUNCTION, SYMBOL_KERNEL, SYMBOL_DATA };

struct code_symbol {
	const char *name; /* mangled */
	struct address_range range;
	enum code_symbol_kind kind;
};

/* Sorted by address. */
const struct code_symbol *code_image_symbols(struct code_image *image, size_t *count);
/* Each is NULL if there is none. */
const struct code_symbol *code_image_symbol_at(struct code_image *image, uint64_t address);
const struct code_symbol *code_image_symbol_named(struct code_image *image, const char *name);
