/* Source text, read only from the folders that the user offered. */
#pragma once

#include "schema/base/error.h"
#include "schema/base/map.h"

/* All zeros has no folder. */
struct sources {
	VEC(char *) folders;
	struct map files; /* by the hash of the name that was asked for */
};

struct source_file {
	char *path; /* NULL if it was not found */
	char *text;
	VEC(const char *) lines;
};

MUST_CHECK struct error *sources_add_folder(struct sources *sources, const char *folder);
/* NAME is from a dump. The longest tail of it that names a file inside a folder wins. */
const struct source_file *sources_find(struct sources *sources, const char *name);
void sources_deinit(struct sources *sources);
