#include "schema/host/json.h"

#include <ctype.h>
#include <string.h>

#include "schema/base/text.h"

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/* NULL if the string has no closing quote. */
static const char *skip_string(const char *text)
{
	for (text++; *text && *text != '"'; text++)
		if (*text == '\\' && text[1])
			text++;
	return *text ? text + 1 : NULL;
}

/* The comma, colon or bracket that follows a value, or the end of the text. NULL if it is cut. */
static const char *skip_value(const char *text)
{
	size_t depth = 0;

	while (text && *text && (depth || !strchr(",:]}", *text))) {
		if (*text == '[' || *text == '{')
			depth++;
		else if (*text == ']' || *text == '}')
			depth--;
		text = *text == '"' ? skip_string(text) : text + 1;
	}
	return depth ? NULL : text;
}

/* The value after the one at TEXT, if SEPARATOR lies between them. */
static const char *after(const char *text, char separator)
{
	text = skip_value(text);
	return text && *text == separator ? skip_space(text + 1) : NULL;
}

static const char *inside(const char *value, char bracket)
{
	if (!value || *value != bracket)
		return NULL;
	value = skip_space(value + 1);
	return strchr("]}", *value) ? NULL : value;
}

bool json_is_whole_array(const char *value)
{
	const char *end = skip_value(value);

	return end && !*end && *value == '[';
}

const char *json_first(const char *array)
{
	return inside(array, '[');
}

const char *json_next(const char *item)
{
	return after(item, ',');
}

const char *json_member(const char *object, const char *name)
{
	for (const char *key = inside(object, '{'); key; key = json_next(after(key, ':')))
		if (*key == '"' && text_starts_with(key + 1, name) && key[1 + strlen(name)] == '"')
			return after(key, ':');
	return NULL;
}

/* py-spy writes UTF-8 as it is, and \u only for control characters. */
static char take_escape(const char **text)
{
	static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
	const char *letter = strchr(letters, **text);

	if (text_starts_with(*text, "u00") && isxdigit((unsigned char)(*text)[3]) &&
	    isxdigit((unsigned char)(*text)[4])) {
		*text += 4;
		return (char)strtol((char[]){ (*text)[-1], **text, '\0' }, NULL, 16);
	}
	return *(letter ? &meanings[letter - letters] : *text);
}

char *json_text(const char *value)
{
	const char *end = value && *value == '"' ? skip_string(value) : NULL;

	if (!end)
		return NULL;

	char *text = xmalloc((size_t)(end - value)), *out = text;

	for (const char *in = value + 1; in < end - 1; in++) {
		if (*in == '\\') {
			in++;
			*out++ = take_escape(&in);
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return text;
}

uint64_t json_integer(const char *value)
{
	return value && isdigit((unsigned char)*value) ? strtoull(value, NULL, 10) : 0;
}

bool json_is_true(const char *value)
{
	return value && text_starts_with(value, "true");
}
