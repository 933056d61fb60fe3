/* Where a watcher's dumps go. A pattern is a folder or a file name, with tokens such as %p. */
#pragma once

#include "capture/snapshot/snapshot.h"

/* Replaces a leading ~ by $HOME and, WITH_VARIABLES, each $NAME and ${NAME} by its value. */
MUST_CHECK struct error *path_expand(const char *path, bool with_variables, char **expanded);

/* Fails if PATTERN has an unknown token. */
MUST_CHECK struct error *output_check(const char *pattern);
/* The folder above everything that PATTERN can name. */
char *output_fixed_folder(const char *pattern);
/* The same, with %j expanded: the folder that all ranks of one job share. */
char *output_job_folder(const char *pattern, const struct identity *identity);

struct output {
	struct outfile file;
	char *folder, *name; /* the name is NULL for the usual one */
};

/* Makes the folders that it needs. */
MUST_CHECK struct error *output_open(const char *pattern, const struct identity *identity,
				     struct output *output);
MUST_CHECK struct error *output_open_temporary(const struct identity *identity,
					       struct output *output);
/* Replaces nothing: a name that is taken gets a number. The name is left in the file's path. */
MUST_CHECK struct error *output_publish(struct output *output,
					const struct snapshot_summary *summary);
void output_close(struct output *output);
