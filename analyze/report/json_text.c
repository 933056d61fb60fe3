#include "analyze/report/json_text.h"

#include "schema/base/text.h"

void json_print_string(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	for (size_t length; *text; text += length ?: 1) {
		unsigned char first = (unsigned char)*text;

		length = text_printable_length(text);
		if (first == '"' || first == '\\')
			putc_unlocked('\\', out);
		if (length)
			fwrite_unlocked(text, 1, length, out);
		else
			fprintf(out, first < 0x80 ? "\\u%04x" : "\\\\x%02x", first);
	}
	putc_unlocked('"', out);
}
