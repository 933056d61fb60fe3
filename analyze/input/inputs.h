/* From the names on a command line to a list of snapshots and saved databases. */
#pragma once

#include "analyze/dump/reader.h"
#include "analyze/input/file_kind.h"
#include "analyze/input/spool.h"

enum { FOLDER_DEPTH_LIMIT = 8 };

/* A dump, a pair of cores, a database, or an archive that is not yet unpacked. */
struct input {
	char *path; /* for one inside a log or archive: that file's path, a slash and its name */
	const uint8_t
		*bytes; /* NULL if PATH can be opened; otherwise the list of inputs owns them */
	uint64_t size;
	uint64_t stored_size; /* what it takes of the file that the user gave */
	uint64_t identity;    /* of that file */
	const char *damage;   /* what its log lacks, or NULL */
	enum file_kind kind;
	bool is_expected;	/* it was named, or is named like an input */
	struct input *gpu_half; /* if this is the host half of a pair */
	unsigned look_count;	/* 0 until it has been opened */
	bool is_earlier_look;
	struct dump *dump; /* NULL until it is opened */
};

struct failed_input {
	char *path;
	struct error *error;
};

struct inputs {
	VEC(struct input) dumps, databases;
	VEC(struct failed_input) failures;
	/* What they point to. */
	VEC(struct spooled) spools;
	VEC(void *) buffers;
};

/* A folder gives its files in the order of their names, less those that are plainly not inputs.
 * A file that is named twice is listed once. "-" is stdin. Archives are listed among the dumps. */
void inputs_find(char *const *names, size_t count, struct inputs *inputs);
/* Adds a copy of FILE, or the dumps in it if it is a log. Fails if it is expected and gives none.
 */
MUST_CHECK struct error *inputs_add(struct inputs *inputs, const struct input *file,
				    enum file_kind kind);
/* Takes ERROR, which may be NULL. */
void inputs_add_failure(struct inputs *inputs, const char *path, struct error *error);
/* Joins each GPU-only core to its host core. */
void inputs_pair(struct inputs *inputs);
/* Gives each dump that holds two looks a second input. These come last, so that the later looks get
 * the ids that they would have alone. */
void inputs_add_earlier_looks(struct inputs *inputs);
void inputs_deinit(struct inputs *inputs);

/* These number the dumps, and then the databases. */
size_t inputs_count(const struct inputs *inputs);
struct input *inputs_at(const struct inputs *inputs, size_t index);
/* The sum of their stored sizes. */
uint64_t inputs_size(const struct inputs *inputs);
/* Moves one to the failures. Takes ERROR. */
void inputs_refuse(struct inputs *inputs, size_t index, struct error *error);
/* Forgets the others without freeing them. */
void inputs_keep_only(struct inputs *inputs, size_t index);

/* Tells files apart, whatever their names; 0 if there is no such file. */
uint64_t file_identity(const char *path);

MUST_CHECK struct error *input_open(struct input *input);
/* Closes the dump, which can be opened again. */
void input_release(struct input *input);
void input_deinit(struct input *input);
