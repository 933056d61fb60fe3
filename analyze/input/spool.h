/* A stream, kept in a temporary file that has no name, and then mapped. It takes no descriptor once
 * it is mapped, and the kernel can drop its pages. */
#pragma once

#include <stdint.h>

#include "schema/base/outfile.h"

struct spooled {
	const uint8_t *bytes; /* never NULL */
	uint64_t size;
};

/* Write to FILE, and close it as any other. */
MUST_CHECK struct error *spool_open(struct outfile *file);
/* Maps all of any regular file. NAME is for errors. */
MUST_CHECK struct error *spool_map(int fd, const char *name, struct spooled *spooled);
/* Accepts all zeros. */
void spooled_deinit(struct spooled *spooled);
