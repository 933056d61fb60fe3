/* From the names on a command line to a list of snapshots and saved databases. */
#pragma once

#include "schema/dump/log.h"

enum { FOLDER_DEPTH_LIMIT = 8 };

/* A dump, a pair of cores or a database. */
struct input {
	char *path;	/* for a dump from a log: the log's path, a slash and the dump's name */
	char *gpu_path; /* the GPU half, if PATH is the host half of a pair */
	unsigned look_count; /* 0 until it has been opened */
	bool is_earlier_look;
	uint64_t size;
	struct dump *dump;	   /* NULL until it is opened */
	struct logged_dump logged; /* its bytes, if it is from a log. The name is unused */
};

struct failed_input {
	char *path;
	struct error *error;
};

struct inputs {
	VEC(struct input) dumps, databases;
	VEC(struct failed_input) failures;
};

/* A folder gives its files in the order of their names, less those that are plainly not inputs.
 * A file that is named twice is listed once. */
void inputs_find(char *const *names, size_t count, struct inputs *inputs);
/* Joins each GPU-only core to its host core. */
void inputs_pair(struct inputs *inputs);
/* Gives each dump that holds two looks a second input. These come last, so that the later looks get
 * the ids that they would have alone. */
void inputs_add_earlier_looks(struct inputs *inputs);
void inputs_deinit(struct inputs *inputs);

/* These number the dumps, and then the databases. */
size_t inputs_count(const struct inputs *inputs);
struct input *inputs_at(const struct inputs *inputs, size_t index);
/* In bytes. */
uint64_t inputs_size(const struct inputs *inputs);
/* Moves one to the failures. Takes ERROR. */
void inputs_refuse(struct inputs *inputs, size_t index, struct error *error);
/* Forgets the others without freeing them. */
void inputs_keep_only(struct inputs *inputs, size_t index);

MUST_CHECK struct error *input_open(struct input *input);
/* Closes the dump, which can be opened again. */
void input_release(struct input *input);
void input_deinit(struct input *input);
