#pragma once

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);
