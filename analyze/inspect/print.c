#include "analyze/inspect/print.h"

#include <stdarg.h>

#include "schema/base/text.h"

void print_text(const char *format, ...)
{
	AUTO_FREE char *raw = NULL;
	va_list arguments;

	va_start(arguments, format);

	int length = vasprintf(&raw, format, arguments);

	va_end(arguments);

	AUTO_FREE char *text = text_printable(must_exist(length < 0 ? NULL : raw));

	fputs(text, stdout);
}
