#include "schema/options/options.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "schema/base/text.h"

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 29 };

struct bound_option {
	const struct option_spec *spec;
	void *settings;
};

struct bound_options {
	VEC(struct bound_option) list;
};

void options_add_table(struct option_parser *parser, const struct option_spec *specs,
		       void *settings)
{
	vec_push(&parser->tables, { specs, settings });
}

void options_deinit(struct option_parser *parser)
{
	vec_each(given, &parser->given)
		free(given->value);
	free(parser->given.items);
	free(parser->tables.items);
}

static struct bound_options list_options(const struct option_parser *parser)
{
	struct bound_options all = { 0 };

	vec_each(table, &parser->tables)
		for (const struct option_spec *spec = table->specs; spec->name; spec++)
			vec_push(&all.list, { spec, table->settings });
	return all;
}

static void bound_options_deinit(struct bound_options *all)
{
	free(all->list.items);
}

static int argument_kind(const struct option_spec *spec)
{
	if (!spec->value_name)
		return no_argument;
	return *spec->value_name == '[' ? optional_argument : required_argument;
}

static struct error *apply(struct option_parser *parser, const struct bound_option *option,
			   const char *value)
{
	const struct option_spec *spec = option->spec;

	if (argument_kind(spec) == required_argument && (!value || !*value))
		return error_new("--%s needs a %s", spec->name, spec->value_name);
	if (!spec->value_name && value)
		return error_new("--%s takes no value", spec->name);

	char *kept = value ? xstrdup(value) : NULL;

	vec_push(&parser->given, { spec, kept });
	return spec->apply ? error_wrap(spec->apply(option->settings, kept), "--%s", spec->name) :
			     NULL;
}

static const struct bound_option *find_by_code(const struct bound_options *all, int code)
{
	for (size_t i = 0; i < all->list.count; i++)
		if (code == FIRST_LONG_CODE + (int)i ||
		    (code && code == all->list.items[i].spec->letter))
			return &all->list.items[i];
	return NULL;
}

static char *letters_of(const struct bound_options *all, bool stop_at_operand)
{
	char *letters = xcalloc(all->list.count + 2, 2);
	char *end = stpcpy(letters, stop_at_operand ? "+:" : ":");

	vec_each(option, &all->list) {
		if (option->spec->letter)
			*end++ = option->spec->letter;
		if (option->spec->letter && option->spec->value_name)
			*end++ = ':';
	}
	return letters;
}

struct error *options_parse_arguments(struct option_parser *parser, int argc, char **argv,
				      bool stop_at_operand, int *first_operand)
{
	CLEANUP(bound_options_deinit) struct bound_options all = list_options(parser);
	AUTO_FREE struct option *long_options = xcalloc(all.list.count + 1, sizeof(*long_options));
	AUTO_FREE char *letters = letters_of(&all, stop_at_operand);

	for (size_t i = 0; i < all.list.count; i++) {
		const struct option_spec *spec = all.list.items[i].spec;

		long_options[i] = (struct option){ spec->name, argument_kind(spec), NULL,
						   FIRST_LONG_CODE + (int)i };
	}
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1;) {
		bool refused = code == ':' || code == '?';
		const struct bound_option *option = find_by_code(&all, refused ? optopt : code);

		if (!option)
			return optopt ? error_new("unknown option -%c", optopt) :
					error_new("unknown option %s", argv[optind - 1]);
		TRY(apply(parser, option, code == '?' ? "" : refused ? NULL : optarg));
	}
	*first_operand = optind;
	return NULL;
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* A comment starts at a # that begins the line or follows a space, outside a quoted value. */
static char *strip_comment(char *line)
{
	char *value = line + strcspn(line, "= \t");

	value += strspn(value, "= \t");

	/* An exported value may hold double quotes itself. */
	char *quote_end = *value == '"'	 ? strrchr(value, '"') :
			  *value == '\'' ? strchr(value + 1, '\'') :
					   NULL;

	for (char *c = quote_end && *line != '#' ? quote_end : line; *c; c++) {
		if (*c == '#' && (c == line || isspace((unsigned char)c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return trim(line);
}

static struct error *parse_line(struct option_parser *parser, const struct bound_options *all,
				char *line)
{
	char *name = line + strspn(line, "-");
	char *name_end = name + strcspn(name, "= \t");
	char *value = NULL;

	if (*name_end) {
		value = trim(name_end);
		value = unquote(trim(value + (*value == '=')));
		*name_end = '\0';
	}
	vec_each(option, &all->list)
		if (strcasecmp(option->spec->name, name) == 0)
			return apply(parser, option, value);
	return error_new("unknown option --%s", name);
}

struct error *options_parse_text(struct option_parser *parser, const char *text, const char *origin)
{
	CLEANUP(bound_options_deinit) struct bound_options all = list_options(parser);
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;

	for (unsigned number = 1; rest; number++) {
		char *line = strip_comment(trim(strsep(&rest, "\n")));

		if (*line)
			TRY(error_wrap(parse_line(parser, &all, line), "%s:%u", origin, number));
	}
	return NULL;
}

static bool table_holds(const struct option_spec *specs, const struct option_spec *spec)
{
	while (specs->name && specs != spec)
		specs++;
	return specs == spec;
}

char *options_export(const struct option_parser *parser, const struct option_spec *specs)
{
	char *text = NULL;
	size_t size;
	FILE *out = must_exist(open_memstream(&text, &size));

	vec_each(given, &parser->given) {
		if (!table_holds(specs, given->spec))
			continue;

		const char *value = given->value;

		if (!value)
			fprintf(out, "%s\n", given->spec->name);
		else if (strpbrk(value, " \t\v\f\r\"'"))
			fprintf(out, "%s=\"%s\"\n", given->spec->name, value);
		else
			fprintf(out, "%s=%s\n", given->spec->name, value);
	}
	fclose(out);
	return must_exist(text);
}

void options_print_help(const struct option_spec *specs, FILE *out)
{
	for (const struct option_spec *spec = specs; spec->name; spec++) {
		if (!spec->help)
			continue;

		int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) :
					   fprintf(out, "      ");

		width += fprintf(out, "--%s", spec->name);
		if (argument_kind(spec) == optional_argument)
			width += fprintf(out, "[=%s", spec->value_name + 1);
		else if (spec->value_name)
			width += fprintf(out, "=%s", spec->value_name);
		fprintf(out, "%*s", width + 2 < HELP_COLUMN ? HELP_COLUMN - width : 2, "");
		for (const char *c = spec->help; *c; c++)
			fprintf(out, "%c%*s", *c, *c == '\n' ? HELP_COLUMN : 0, "");
		fputc('\n', out);
	}
}

struct error *parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 },     { "ms", 1e-3 }, { "s", 1 },    { "m", 60 },
		      { "min", 60 }, { "h", 3600 },  { "d", 86400 } };
	const double longest = 3650.0 * 86400;
	char *unit;
	double number = strtod(text, &unit);
	bool is_decimal = unit != text && unit == text + strspn(text, "0123456789.");

	unit += strspn(unit, " ");
	for (size_t i = 0; is_decimal && i < COUNT_OF(units); i++) {
		if (strcasecmp(unit, units[i].name) == 0 && number * units[i].seconds <= longest) {
			*nanoseconds = (uint64_t)(number * units[i].seconds * 1e9 + 0.5);
			return NULL;
		}
	}
	return error_new("'%s' is not a duration, such as 30, 500ms, 2.5m or 1h", text);
}

struct error *parse_count(const char *text, unsigned limit, unsigned *count)
{
	uint64_t number;

	if (!text_to_u64(text, &number) || number < 1 || number > limit)
		return error_new("'%s' is not a number from 1 to %u", text, limit);
	*count = (unsigned)number;
	return NULL;
}

struct error *parse_choice(const char *text, const char *const *names, unsigned *index)
{
	AUTO_FREE char *choices = xstrdup("");

	for (unsigned i = 0; names[i]; i++) {
		if (strcasecmp(text, names[i]) == 0) {
			*index = i;
			return NULL;
		}

		AUTO_FREE char *earlier = choices;

		choices = xasprintf("%s%s%s", earlier, i ? ", " : "", names[i]);
	}
	return error_new("'%s' is not one of %s", text, choices);
}
