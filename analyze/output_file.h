#pragma once

#include "schema/base/outfile.h"

/* For what holds a job's own data. */
enum { PRIVATE_FILE_MODE = 0600 };

/* outfile_open(), for a command that has --force. */
MUST_CHECK struct error *output_file_open(const char *path, mode_t mode, bool force,
					  struct outfile *file);
