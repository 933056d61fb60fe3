#include "analyze/report/json_text.h"

#include <string.h>

#include "schema/base/text.h"

static bool is_control(char c)
{
	return (unsigned char)c < 0x20 || c == 0x7f;
}

static void print_printable(FILE *out, const char *printable)
{
	for (const char *c = printable; *c; c++) {
		if (*c == '"' || *c == '\\')
			putc_unlocked('\\', out);
		putc_unlocked(*c, out);
	}
}

static void print_any(FILE *out, const char *text)
{
	while (*text) {
		size_t length = 0;

		while (!is_control(text[length]))
			length++;

		AUTO_FREE char *piece = must_exist(strndup(text, length));
		AUTO_FREE char *printable = text_printable(piece);

		print_printable(out, printable);
		text += length;
		if (*text)
			fprintf(out, "\\u%04x", *text++);
	}
}

void json_print_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	if (text_is_plain(text))
		print_printable(out, text);
	else
		print_any(out, text);
	putc_unlocked('"', out);
}
