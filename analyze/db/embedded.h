/* The files that are built into the program: schema/sql, and any analyze/NAME/assets folder. */
#pragma once

#include "schema/base/text.h"

struct embedded_file {
	const char *path; /* from the top of the source tree */
	const char *text;
};

/* In the order of their paths. The last has a NULL path. */
extern const struct embedded_file embedded_files[];

#define each_file(file, prefix)                                                     \
	for (const struct embedded_file *file = embedded_files; file->path; file++) \
		if (text_starts_with(file->path, prefix))

static inline const char *embedded_text(const char *path)
{
	each_file(file, path)
		return file->text;
	abort();
}
