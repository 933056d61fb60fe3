/* What a file is, by its first bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Enough for the first block of a zstd frame. */
enum { FILE_HEAD_SIZE = 132 << 10 };

enum file_kind {
	FILE_DUMP,
	FILE_DATABASE,
	FILE_ARCHIVE,
	FILE_ZSTD_TAR,
	FILE_OTHER_ELF,
	FILE_TEXT,
	FILE_BINARY
};

/* HEAD is the file's first FILE_HEAD_SIZE bytes, or all of a shorter file. */
enum file_kind file_kind_of(const void *head, size_t size);

static inline bool is_archive(enum file_kind kind)
{
	return kind == FILE_ARCHIVE || kind == FILE_ZSTD_TAR;
}

/* Such a file gets a warning if it cannot be loaded, even if it was only found in a folder. */
bool is_named_like_an_input(const char *path);
bool is_named_like_an_archive(const char *path);
/* NAME, without its folder, is that of a hidden or unfinished file. */
bool is_passed_over(const char *name);
