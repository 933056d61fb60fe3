/* Creating output files, some of them under names that a dump gave. */
#pragma once

#include "schema/base/outfile.h"

enum { FOLDER_NESTING_LIMIT = 64 };

/* Makes it unless it exists. */
MUST_CHECK struct error *folder_make(const char *folder);
/* Opens a private file at any NAME below FOLDER. It makes the folders on the way, follows no link,
 * writes to no device or FIFO, and fails if NAME leads outside. */
MUST_CHECK struct error *folder_open_file(const char *folder, const char *name, bool force,
					  struct outfile *file);
/* Makes NAME in FOLDER unless it is there, and refuses a link. The caller frees *PATH. */
MUST_CHECK struct error *folder_make_inner(const char *folder, const char *name, char **path);
