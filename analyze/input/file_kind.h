/* What a file is, by its first bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FILE_HEAD_SIZE = 512 };

enum file_kind { FILE_DUMP, FILE_DATABASE, FILE_ARCHIVE, FILE_OTHER_ELF, FILE_TEXT, FILE_BINARY };

/* HEAD is up to FILE_HEAD_SIZE bytes. Only PATH tells a .tar.zst from a dump. */
enum file_kind file_kind_of(const char *path, const void *head, size_t size);

/* Such a file gets a warning if it cannot be loaded, even if it was only found in a folder. */
bool is_named_like_an_input(const char *path);
bool is_named_like_an_archive(const char *path);
/* NAME, without its folder, is that of a hidden or unfinished file. */
bool is_passed_over(const char *name);
