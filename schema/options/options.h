/* One parser for the command line and for config files, over tables that a command combines. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/base/error.h"

struct option_spec {
	const char *name;	/* NULL ends a table */
	char letter;		/* or 0 */
	const char *value_name; /* NULL if it takes no value; in [brackets] if that is optional */
	/* VALUE is NULL if none was given, and lasts as long as the parser. NULL ignores it. */
	struct error *(*apply)(void *settings, const char *value);
	const char *help; /* NULL hides it, as for a second spelling */
};

/* Each defines an `apply` that sets one member of the settings. */
#define OPTION_SETTER(function, type, member, expression)                                        \
	static struct error *function(void *settings, __attribute__((unused)) const char *value) \
	{                                                                                        \
		((type *)settings)->member = (expression);                                       \
		return NULL;                                                                     \
	}
#define FLAG_OPTION(function, type, member) OPTION_SETTER(function, type, member, true)
#define TEXT_OPTION(function, type, member) OPTION_SETTER(function, type, member, value)
/* Its `apply` returns CALL, which may use `settings` and `value`. */
#define PARSED_OPTION(function, type, call)                             \
	static struct error *function(void *context, const char *value) \
	{                                                               \
		type *settings = context;                               \
		return call;                                            \
	}
/* Its `apply` appends an item to a VEC. */
#define LIST_OPTION(function, type, member, ...) \
	PARSED_OPTION(function, type, (vec_push(&settings->member, __VA_ARGS__), NULL))

struct option_table {
	const struct option_spec *specs;
	void *settings;
};

struct given_option {
	const struct option_spec *spec;
	char *value;
};

struct option_parser {
	VEC(struct option_table) tables;
	VEC(struct given_option) given; /* all that were applied, in order */
};

void options_add_table(struct option_parser *parser, const struct option_spec *specs,
		       void *settings);
void options_deinit(struct option_parser *parser);

/* ARGV[0] is skipped. The operands are left from ARGV[*FIRST_OPERAND] on. With STOP_AT_OPERAND,
 * all that follows the first one is an operand too. */
MUST_CHECK struct error *options_parse_arguments(struct option_parser *parser, int argc,
						 char **argv, bool stop_at_operand,
						 int *first_operand);
/* Long options, one a line: "name", "name=value" or "name value", with or without the dashes.
 * Blank lines and lines that start with # are skipped. Errors start with "ORIGIN:LINE". An
 * option's `apply` may call this. */
MUST_CHECK struct error *options_parse_text(struct option_parser *parser, const char *text,
					    const char *origin);
/* The given options that belong to SPECS, as text that options_parse_text reads. */
char *options_export(const struct option_parser *parser, const struct option_spec *specs);
void options_print_help(const struct option_spec *specs, FILE *out);

/* Seconds, or a number with ms, s, m, h or d. Fractions are allowed. */
MUST_CHECK struct error *parse_duration(const char *text, uint64_t *nanoseconds);
/* A whole number from 1 to LIMIT. */
MUST_CHECK struct error *parse_count(const char *text, unsigned limit, unsigned *count);
/* The index of TEXT, in any letter case, among NAMES, which end with NULL. */
MUST_CHECK struct error *parse_choice(const char *text, const char *const *names, unsigned *index);
