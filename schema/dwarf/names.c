#include "schema/dwarf/names.h"

#include <ctype.h>
#include <string.h>

#include "schema/base/text.h"

char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

/* The estimate below is generous, so this is far above DEMANGLED_NAME_LIMIT. */
static const double EXPANSION_LIMIT = 1 << 26;

/* The number of a back reference such as "S_" or "T1A_" at TEXT, or -1. */
static long reference_at(const char *text, char letter)
{
	if (*text != letter)
		return -1;

	size_t digits = strspn(text + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	if (digits > 2 || text[1 + digits] != '_')
		return -1;
	return digits ? strtol(text + 1, NULL, 36) + 1 : 0;
}

/* Back references let a short symbol stand for terabytes of text, and the demangler has no limit.
 * What one stands for is no longer than all that preceded the first use of it or of a later one. */
static bool may_explode(const char *symbol)
{
	double total = 1, longest_type = 0, longest_parameter = 0;
	long newest = -1;

	for (const char *at = symbol; *at; at++, total++) {
		long type = reference_at(at, 'S');

		if (type > newest) {
			newest = type;
			longest_type = total;
		}
		if (type >= 0)
			total += longest_type;
		if (*at == 'Z') /* a nested name has template parameters of its own */
			longest_parameter = 0;
		if (reference_at(at, 'T') >= 0) {
			longest_parameter = longest_parameter > 0 ? longest_parameter : total;
			total += longest_parameter;
		}
		if (text_starts_with(at, "Dp") || text_starts_with(at, "spT")) /* a pack */
			total *= 4;
	}
	return total > EXPANSION_LIMIT;
}

static char *demangle(const char *symbol, size_t *length)
{
	int status;

	if (!text_starts_with(symbol, "_Z") ||
	    strnlen(symbol, MANGLED_NAME_LIMIT + 1) > MANGLED_NAME_LIMIT || may_explode(symbol))
		return must_exist(strndup(symbol, DEMANGLED_NAME_LIMIT));

	AUTO_FREE char *text = __cxa_demangle(symbol, NULL, NULL, &status);

	*length = text ? strlen(text) : 0;
	return text && *length <= DEMANGLED_NAME_LIMIT ? TAKE(text) : xstrdup(symbol);
}

char *name_demangle(const char *symbol)
{
	return demangle(symbol, &(size_t){ 0 });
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
		/* Before a space lies the return type. */
		base = at + (*at == ' ' ? 1 : 2);
		if (*at == ' ')
			start = base;
	}
	return (struct function_name){
		.full = xstrdup(name),
		.scope = must_exist(strndup(start, base > start ? (size_t)(base - start) - 2 : 0)),
		.base = must_exist(strndup(base, (size_t)(base_end - base))),
		.cost = 2 * (int64_t)strlen(name),
	};
}

struct function_name function_name_of_symbol(const char *symbol)
{
	size_t length = 0;
	AUTO_FREE char *text = demangle(symbol, &length);
	struct function_name name = function_name_split(text);

	name.cost += (int64_t)length;
	/* Compilers add such endings as ".cold" to the copies that they make. */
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
