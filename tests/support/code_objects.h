/* The stored code objects of tests/code_objects. */
#pragma once

#include "schema/base/cursor.h"
#include "schema/gpu/image.h"

#define BYTES(...) \
	cursor_over((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))
#define CODE_OBJECT(name) SOURCE_DIR "/tests/code_objects/" name ".co"

/* The caller frees them. */
uint8_t *test_file_bytes(const char *path, size_t *size);
struct code_image *test_image_open(const char *path);

/* A copy in which each section whose name starts with one of PREFIXES has lost that name. The
 * list ends with NULL. */
struct code_image *test_image_without(const char *path, const char *const *prefixes);
extern const char *const test_debug_sections[], *const test_stripped_sections[];

/* The function whose mangled name is PART, or else holds it. */
const struct code_symbol *test_function(struct code_image *image, const char *part);
