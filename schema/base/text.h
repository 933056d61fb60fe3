/* Text from dumps and from users' files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "schema/base/error.h"

/* A copy that is valid UTF-8 on one line and cannot steer a terminal: control characters,
 * direction overrides and stray bytes become \xNN. */
char *text_printable(const char *text);
/* Whether that copy would be the same. */
bool text_is_plain(const char *text);
/* The length of the character at TEXT, or 0 if that copy would escape it. */
size_t text_printable_length(const char *text);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Writes WORD so that a shell reads it as one argument. */
void text_put_shell_word(FILE *out, const char *word);

/* Decimal, or hex after 0x. False unless all of TEXT is the number. */
bool text_to_u64(const char *text, uint64_t *value);

/* Reads a file that a person wrote, less its byte-order mark and carriage returns. "-" is
 * stdin. */
MUST_CHECK struct error *text_read_file(const char *path, char **text);

/* Such as "1.4 MB". */
struct size_text {
	char text[16];
};
struct size_text text_of_size(uint64_t bytes);
