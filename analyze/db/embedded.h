/* The files that are built into the program: schema/sql, and any analyze/NAME/assets folder. */
#pragma once

struct embedded_file {
	const char *path; /* from the top of the source tree */
	const char *text;
};

/* In the order of their paths. The last has a NULL path. */
extern const struct embedded_file embedded_files[];
