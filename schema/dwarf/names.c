#include "schema/dwarf/names.h"

#include <ctype.h>
#include <string.h>

#include "schema/base/text.h"

char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

char *name_demangle(const char *symbol)
{
	int status;

	if (!text_starts_with(symbol, "_Z") ||
	    strnlen(symbol, MANGLED_NAME_LIMIT + 1) > MANGLED_NAME_LIMIT)
		return must_exist(strndup(symbol, DEMANGLED_NAME_LIMIT));

	AUTO_FREE char *text = __cxa_demangle(symbol, NULL, NULL, &status);

	return text && strlen(text) <= DEMANGLED_NAME_LIMIT ? TAKE(text) : xstrdup(symbol);
}

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

/* Past the bracket that closes the one at AT. Inside parentheses, < and > may be operators. */
static const char *skip_brackets(const char *at)
{
	int round = 0, angle = 0;

	do {
		if (strchr("([{", *at))
			round++;
		else if (strchr(")]}", *at))
			round--;
		else if (!round && (*at == '<' || *at == '>'))
			angle += *at == '<' ? 1 : -1;
		at++;
	} while (*at && (round > 0 || angle > 0));
	return at;
}

static const char *skip_operator(const char *at)
{
	if (text_starts_with(at, "()") || text_starts_with(at, "[]"))
		return at + 2;
	if (*at == ' ' || *at == '"') /* a conversion, new, delete or a literal */
		return at + strcspn(at, "(");

	const char *end = at + strspn(at, "+-*/%^&|~!=<>,");

	/* DWARF has "operator+<int>", with no space. */
	return end > at + 1 && end[-1] == '<' && *end && !strchr(" (", *end) ? end - 1 : end;
}

/* The end of the name at AT, before its template arguments or parameters. */
static const char *skip_name(const char *at)
{
	if (text_starts_with(at, "operator") && !is_word(at[strlen("operator")]))
		return skip_operator(at + strlen("operator"));
	if (*at == '{' || text_starts_with(at, "(anonymous "))
		return skip_brackets(at);
	return at + strcspn(at, "<([: ");
}

/* Past what may follow a name: arguments, parameters, tags and qualifiers. */
static const char *skip_suffixes(const char *at)
{
	bool after_parameters = false;

	while (*at && !text_starts_with(at, "::")) {
		if (strchr("<([", *at)) {
			after_parameters |= *at == '(';
			at = skip_brackets(at);
		} else if (*at == ' ' && !after_parameters && at[1] != '<' && at[1] != '[') {
			break;
		} else {
			at++;
		}
	}
	return at;
}

struct function_name function_name_split(const char *name)
{
	const char *start = name, *base = name, *base_end = skip_name(name);

	for (const char *at; *(at = skip_suffixes(base_end)); base_end = skip_name(base)) {
		/* What precedes a space is the return type. */
		base = at + (*at == ' ' ? 1 : 2);
		if (*at == ' ')
			start = base;
	}
	return (struct function_name){
		.full = xstrdup(name),
		.scope = must_exist(strndup(start, base > start ? (size_t)(base - start) - 2 : 0)),
		.base = must_exist(strndup(base, (size_t)(base_end - base))),
	};
}

struct function_name function_name_of_symbol(const char *symbol)
{
	AUTO_FREE char *text = name_demangle(symbol);
	struct function_name name = function_name_split(text);

	/* Drop suffixes such as ".cold", which compilers add to clones. */
	if (*name.base)
		name.base[1 + strcspn(name.base + 1, ".")] = '\0';
	return name;
}

void function_name_deinit(struct function_name *name)
{
	free(name->full);
	free(name->scope);
	free(name->base);
	*name = (struct function_name){ 0 };
}
