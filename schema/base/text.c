#include "schema/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { TEXT_FILE_LIMIT = 16 << 20 };

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool steers_display(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c > 0x10ffff;
}

static size_t printable_wide_length(const char *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	mbstate_t state = { 0 };
	wchar_t c = 0;

	pthread_once(&once, load_utf8);

	locale_t before = uselocale(utf8);
	size_t length = mbrtowc(&c, text, strnlen(text, 4), &state);

	uselocale(before);
	return length > 4 || steers_display(c) ? 0 : length;
}

size_t text_printable_length(const char *text)
{
	return isascii(*text) ? !steers_display(*text) : printable_wide_length(text);
}

char *text_printable(const char *text)
{
	char *copy = xmalloc(strlen(text) * 4 + 1), *end = copy;

	while (*text) {
		size_t length = text_printable_length(text);

		if (length)
			end = mempcpy(end, text, length);
		else
			end += sprintf(end, "\\x%02x", (unsigned char)*text);
		text += length ? length : 1;
	}
	*end = '\0';
	return copy;
}

bool text_is_plain(const char *text)
{
	for (size_t length; (length = text_printable_length(text));)
		text += length;
	return !*text;
}

void text_put_shell_word(FILE *out, const char *word)
{
	const char *quote = !*word || strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]{}#~!") ? "'" : "";

	fputs(quote, out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
	fputs(quote, out);
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_to_u64(const char *text, uint64_t *value)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

	if (!isdigit((unsigned char)*text) || *end || errno)
		return false;
	*value = number;
	return true;
}

struct error *text_read_file(const char *path, char **text)
{
	bool is_stdin = strcmp(path, "-") == 0;
	AUTO_FCLOSE FILE *file = is_stdin ? fdopen(dup(STDIN_FILENO), "r") : fopen(path, "re");

	if (is_stdin)
		path = "stdin";
	if (!file)
		return error_errno("%s", path);

	AUTO_FREE char *raw = xmalloc(TEXT_FILE_LIMIT + 1);
	size_t size = fread(raw, 1, TEXT_FILE_LIMIT + 1, file);

	if (ferror(file))
		return error_errno("%s", path);
	if (size > TEXT_FILE_LIMIT)
		return error_new("%s: larger than the limit of %d MiB", path,
				 TEXT_FILE_LIMIT >> 20);
	if (memchr(raw, '\0', size))
		return error_new("%s: not UTF-8 text; save it as UTF-8", path);
	raw[size] = '\0';

	char *end = *text = xmalloc(size + 1);

	for (const char *c = raw + (text_starts_with(raw, "\xef\xbb\xbf") ? 3 : 0); *c; c++)
		if (c[0] != '\r' || c[1] != '\n')
			*end++ = (char)(*c == '\r' ? '\n' : *c);
	*end = '\0';
	return NULL;
}

struct size_text text_of_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
	struct size_text result;
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 1000; unit++)
		size /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit ? 1 : 0, size, units[unit]);
	return result;
}
