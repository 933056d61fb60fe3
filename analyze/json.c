#include "analyze/json.h"

#include <string.h>

#include "schema/base/text.h"

static bool is_control(char c)
{
	return (unsigned char)c < 0x20 || c == 0x7f;
}

static void print_piece(FILE *out, const char *start, size_t length)
{
	AUTO_FREE char *piece = must_exist(strndup(start, length));
	AUTO_FREE char *printable = text_printable(piece);

	for (const char *c = printable; *c; c++) {
		if (*c == '"' || *c == '\\')
			putc_unlocked('\\', out);
		putc_unlocked(*c, out);
	}
}

void json_print_string(FILE *out, const char *text)
{
	putc('"', out);
	while (*text) {
		size_t length = 0;

		while (!is_control(text[length]))
			length++;
		print_piece(out, text, length);
		text += length;
		if (*text)
			fprintf(out, "\\u%04x", *text++);
	}
	putc('"', out);
}
