#include "analyze/commands/inspect/print.h"

#include <stdarg.h>

#include "schema/base/text.h"

void print_text(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *raw = xvasprintf(format, arguments);
	va_end(arguments);

	AUTO_FREE char *text = text_printable(raw);

	fputs(text, stdout);
}
