/* Where the runtime says that a code object came from. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/base/error.h"

struct code_uri {
	char *path;	 /* the caller frees it; NULL for an image in memory */
	uint64_t offset; /* in the file, or the image's address */
	uint64_t size;	 /* 0 means the rest of the file */
};

MUST_CHECK struct error *code_uri_parse(const char *text, struct code_uri *uri);
