/* The command that opens an extracted core in rocgdb. */
#pragma once

#include "analyze/db/database.h"

/* FOLDER holds `core` and `sysroot`. The job's own files are looked for under ORIGINALS, which is
 * "" for this machine's, and are named only if their build ids match. */
MUST_CHECK struct error *print_debugger_command(struct db *db, int64_t snapshot_id,
						const char *folder, const char *originals);
