#include "schema/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "schema/base/text.h"

__attribute__((format(printf, 3, 0))) static struct error *
error_create(int code, const char *cause, const char *format, va_list arguments)
{
	struct error *error = xmalloc(sizeof(*error));
	AUTO_FREE char *context = xvasprintf(format, arguments);

	error->code = code;
	error->message = cause ? xasprintf("%s: %s", context, cause) : TAKE(context);
	return error;
}

struct error *error_coded(int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = error_create(code, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_errno(const char *format, ...)
{
	int code = errno;
	va_list arguments;

	va_start(arguments, format);
	struct error *error = error_create(code, strerror(code), format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return NULL;
	va_start(arguments, format);
	struct error *wrapped = error_create(error->code, error->message, format, arguments);
	va_end(arguments);
	error_destroy(error);
	return wrapped;
}

void error_destroy(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

void error_print(struct error *error)
{
	AUTO_FREE char *safe = text_printable(error->message);

	fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
	error_destroy(error);
}
