#pragma once

#include "schema/base/outfile.h"

/* For output that holds the job's memory or code. */
enum { PRIVATE_FILE_MODE = 0600 };

/* outfile_open(), for a command that has --force. */
MUST_CHECK struct error *output_file_open(const char *path, mode_t mode, bool force,
					  struct outfile *file);
/* The same for a private file, which messages call WHAT. Fails if PATH is a terminal, a dump, a
 * core or a log of dumps. Not even --force may replace those with what is made from them. */
MUST_CHECK struct error *output_file_open_binary(const char *path, const char *what,
						 bool may_be_zip, bool force, struct outfile *file);
