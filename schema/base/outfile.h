/* An output file that gets its name only once it is whole. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "schema/base/error.h"

struct outfile {
	int fd;
	char *path;	 /* the final name, or "stdout" */
	char *temporary; /* NULL if the file has no name yet, or is a stream */
	bool is_stream, replace;
};

/* "-" is stdout. A pipe, terminal or device is written in place. An existing file is refused,
 * with the code EEXIST, unless REPLACE. */
MUST_CHECK struct error *outfile_open(const char *path, mode_t mode, bool replace,
				      struct outfile *file);
MUST_CHECK struct error *outfile_write(struct outfile *file, const void *data, size_t size);
MUST_CHECK struct error *outfile_publish(struct outfile *file);
/* Discards the file unless it was published. Accepts all zeros. */
void outfile_close(struct outfile *file);
