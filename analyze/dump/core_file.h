/* A core's bytes by offset, however the file is compressed. Private to this folder. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "schema/base/error.h"
#include "schema/dump/seek_table.h"

struct frame {
	uint64_t offset, stored_at;
	uint32_t size, stored_size;
};

enum zstd_frame_state { FRAME_UNREAD, FRAME_INTACT, FRAME_DAMAGED };

struct core_file {
	uint64_t serial; /* never reused, unlike an address */
	/* The stored bytes are in a file or in memory. */
	char *path;
	struct stat status;
	const uint8_t *bytes;
	void *owned_bytes; /* set only by core_file_unpack() */
	uint64_t stored_size;

	uint64_t file_size, core_size;
	uint64_t plain_size;	  /* this many leading bytes are stored as they are */
	VEC(struct frame) frames; /* the rest */
	atomic_uchar *frame_states;
	atomic_size_t next_to_verify;
	size_t end_to_verify;
	atomic_int read_errno;
	char *damage; /* the first that opening it found */
};

MUST_CHECK struct error *core_file_open(const char *path, struct core_file **file);
/* DATA must outlast the file. */
MUST_CHECK struct error *core_file_open_bytes(const void *data, size_t size,
					      struct core_file **file);
void core_file_close(struct core_file *file);
DEFINE_CLEANUP(struct core_file, core_file_close)

/* Opens a regular file, and nothing else. FD starts as -1; close it even after a failure. */
MUST_CHECK struct error *open_regular_file(const char *path, int *fd, struct stat *status);
/* FD is the file's, if it has a path. False unless all of the bytes came. */
bool core_file_read_stored(struct core_file *file, int fd, uint64_t offset, void *out, size_t size);
/* Decompresses another program's zstd file, which cannot be read out of order. */
MUST_CHECK struct error *core_file_unpack(struct core_file *file, int fd);

/* The frame that holds OFFSET, or NULL. */
const struct frame *core_file_find_frame(const struct core_file *file, uint64_t offset);
/* Has core_cache_verify() check only the frames that start from START up to END. */
void core_file_verify_only(struct core_file *file, uint64_t start, uint64_t end);
/* Whether a file of this size may make us allocate SIZE bytes for one of its parts. */
bool core_file_justifies(const struct core_file *file, uint64_t size);

void core_file_add_damage(struct core_file *file, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* All that is known to be wrong, or NULL; the caller frees it. */
char *core_file_damage(const struct core_file *file);
