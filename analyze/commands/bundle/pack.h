/* Packs inputs into one .tar.zst. Ranks' dumps hold the same compressed frames for the code that
 * they share, and zstd's long-distance matching stores those once. */
#pragma once

#include <archive.h>

#include "analyze/input/inputs.h"

/* Appends one regular file to an archive that is being written. */
MUST_CHECK struct error *pack_member(struct archive *archive, const char *name, const void *bytes,
				     size_t size);

/* Packs *COUNT files into PACKED. If they do not all fit in SIZE_LIMIT bytes, it leaves PACKED
 * unset and lowers *COUNT to how many did. Each file's path is its name in the archive, less any
 * folder. */
MUST_CHECK struct error *pack_files(const struct input *const *files, size_t *count,
				    uint64_t size_limit, struct spooled *packed);
