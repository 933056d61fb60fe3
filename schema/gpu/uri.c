#include "schema/gpu/uri.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* In C's notation, filling all the text up to END. */
static bool parse_number(const char *text, const char *end, uint64_t *value)
{
	char *stop;

	errno = 0;
	*value = strtoull(text, &stop, 0);
	return isdigit((unsigned char)*text) && stop == end && !errno;
}

/* TEXT is at the character before the first parameter, or at the end. */
static bool parse_parameters(const char *text, struct code_uri *uri)
{
	while (*text++) {
		const char *end = strchrnul(text, '&');
		const char *offset = after_prefix(text, "offset=");
		const char *size = after_prefix(text, "size=");

		if (offset && !parse_number(offset, end, &uri->offset))
			return false;
		if (size && !(parse_number(size, end, &uri->size) && uri->size))
			return false;
		text = end;
	}
	return uri->size <= UINT64_MAX - uri->offset;
}

/* NULL if the path is empty or holds a zero byte. */
static char *decode_path(const char *text, const char *end)
{
	AUTO_FREE char *path = xcalloc((size_t)(end - text) + 1, 1);

	for (char *next = path; text < end; next++) {
		if (text[0] == '%' && isxdigit((unsigned char)text[1]) &&
		    isxdigit((unsigned char)text[2])) {
			*next = (char)strtoul((char[]){ text[1], text[2], 0 }, NULL, 16);
			text += 3;
		} else {
			*next = *text++;
		}
		if (!*next)
			return NULL;
	}
	return *path ? TAKE(path) : NULL;
}

struct error *code_uri_parse(const char *text, struct code_uri *uri)
{
	const char *path = after_prefix(text, "file://"), *pid = after_prefix(text, "memory://");
	const char *end = text + strcspn(text, "#?");
	struct code_uri parsed = { 0 };

	if (!path && !pid)
		return error_new("%s: not a file:// or memory:// URI", text);
	if (!parse_parameters(end, &parsed))
		return error_new("%s: bad offset or size", text);
	if (pid && !(parse_number(pid, end, &(uint64_t){ 0 }) && parsed.offset && parsed.size))
		return error_new("%s: a process id, an address and a size are needed", text);
	if (path) {
		parsed.path = decode_path(path, end);
		if (!parsed.path)
			return error_new("%s: bad path", text);
	}
	*uri = parsed;
	return NULL;
}
