/* Where dumps go: one file, a folder, or lines of text on stdout. */
#pragma once

#include "capture/snapshot/snapshot.h"

struct destination {
	const char *file, *folder; /* at most one; "-" is stdout */
	bool to_log, replace;
};

/* The folder that the first LENGTH characters of PATH name in full. */
char *folder_above(const char *path, size_t length);

/* Whether a dump could be put there. It changes nothing. */
MUST_CHECK struct error *destination_check(const struct destination *destination);
/* Makes the folder, if there is one. */
MUST_CHECK struct error *destination_prepare(const struct destination *destination);
MUST_CHECK struct error *destination_open(const struct destination *destination,
					  const struct identity *identity, struct outfile *file);
/* Names a finished dump, and sends it on. The name is left in FILE's path. */
MUST_CHECK struct error *destination_publish(const struct destination *destination,
					     const struct snapshot_summary *summary,
					     unsigned sample, struct outfile *file);
/* Gives FILE the first path that is free, counting from FIRST. */
MUST_CHECK struct error *destination_publish_numbered(struct outfile *file, unsigned first,
						      char *(*path_for)(const void *context,
									unsigned number),
						      const void *context);
/* Adds the remedy to an error from writing. Passes NULL through. */
struct error *destination_explain(struct error *error);
