#include "capture/run/output.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "capture/snapshot/destination.h"
#include "schema/base/temporary.h"
#include "schema/base/text.h"

#define SUFFIX ".zst"

/* rocprof-sys's spellings. */
static const struct {
	const char *name;
	char letter;
} long_tokens[] = { { "pid%", 'p' },  { "rank%", 'r' },	    { "job%", 'j' },
		    { "size%", 's' }, { "hostname%", 'h' }, { "launch_time%", 'L' } };

static char *number_or_unknown(int64_t number)
{
	return number < 0 ? xstrdup("unknown") : xasprintf("%" PRId64, number);
}

/* NULL for an unknown letter. */
static char *value_of(char letter, const struct identity *identity)
{
	switch (letter) {
	case '%':
		return xstrdup("%");
	case 'p':
		return number_or_unknown(identity->pid);
	case 'h':
		return xstrdup(identity->host);
	case 'r':
		return number_or_unknown(identity->rank);
	case 's':
		return number_or_unknown(identity->rank_count);
	case 'j':
		return xstrdup(*identity->job ? identity->job : "unknown");
	case 't':
		return number_or_unknown(time(NULL));
	case 'L':
		return number_or_unknown(identity->start_time_ms / 1000);
	case 'e':
		return xstrdup(identity->program);
	case 'u':
		return number_or_unknown(getuid());
	case 'g':
		return number_or_unknown(getgid());
	default:
		return NULL;
	}
}

/* *TOKEN points after a percent sign, and moves past the token. NULL if it is unknown. */
static char *take_token(const char **token, const struct identity *identity)
{
	const char *end = text_starts_with(*token, "env{") ? strstr(*token, "}%") : NULL;

	if (end) {
		const char *start = *token + strlen("env{");
		AUTO_FREE char *name = xasprintf("%.*s", (int)(end - start), start);
		const char *value = getenv(name);

		*token = end + strlen("}%");
		return xstrdup(value ? value : "");
	}
	for (size_t i = 0; i < COUNT_OF(long_tokens); i++) {
		if (text_starts_with(*token, long_tokens[i].name)) {
			*token += strlen(long_tokens[i].name);
			return value_of(long_tokens[i].letter, identity);
		}
	}
	return value_of(*(*token)++, identity);
}

/* NULL if a token is unknown. Slashes and a leading dot in a value become underscores, so that it
 * cannot lead into another folder. */
static char *expand(const char *pattern, const struct identity *identity)
{
	AUTO_FREE char *path = xstrdup("");

	while (*pattern) {
		AUTO_FREE char *start = TAKE(path);
		const char *text = pattern;
		int length = (int)strcspn(pattern, "%");

		pattern += length;

		AUTO_FREE char *value =
			*pattern ? (pattern++, take_token(&pattern, identity)) : xstrdup("");

		if (!value)
			return NULL;
		for (char *letter = value; *letter; letter++)
			if (*letter == '/' || (*letter == '.' && letter == value))
				*letter = '_';
		path = xasprintf("%s%.*s%s", start, length, text, value);
	}
	return TAKE(path);
}

struct error *path_expand(const char *path, bool with_variables, char **expanded)
{
	static const char letters[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";
	AUTO_FREE char *result = xstrdup("");

	for (const char *at = path; *at;) {
		AUTO_FREE char *start = TAKE(result);
		bool is_home = at == path && *at == '~' && (!at[1] || at[1] == '/');
		size_t braces = at[1] == '{';
		size_t length = with_variables && *at == '$' ? strspn(at + 1 + braces, letters) : 0;

		if (!is_home && (!length || (braces && at[2 + length] != '}'))) {
			result = xasprintf("%s%c", start, *at++);
			continue;
		}

		AUTO_FREE char *name =
			is_home ? xstrdup("HOME") : xasprintf("%.*s", (int)length, at + 1 + braces);

		if (!getenv(name))
			return error_new("'%s' needs $%s, which is not set", path, name);
		result = xasprintf("%s%s", start, getenv(name));
		at += is_home ? 1 : 1 + length + 2 * braces;
	}
	*expanded = TAKE(result);
	return NULL;
}

struct error *output_check(const char *pattern)
{
	AUTO_FREE char *path = expand(pattern, &(struct identity){ 0 });

	if (strcmp(pattern, "-") == 0)
		return error_new("stdout belongs to the command; name a folder or a file");
	if (!path)
		return error_new(
			"'%s' has an unknown token; use %%p %%h %%r %%j %%t %%e %%s %%u %%g or %%%%",
			pattern);
	return NULL;
}

static bool names_a_file(const char *pattern)
{
	return text_ends_with(pattern, SUFFIX) || strchr(basename(pattern), '%');
}

/* The folder that the first FIXED characters of PATTERN name in full. */
static char *folder_within(const char *pattern, size_t fixed)
{
	return pattern[fixed] || names_a_file(pattern) ? folder_above(pattern, fixed) :
							 xstrdup(pattern);
}

char *output_fixed_folder(const char *pattern)
{
	return folder_within(pattern, strcspn(pattern, "%"));
}

char *output_job_folder(const char *pattern, const struct identity *identity)
{
	const char *rest = strchrnul(pattern, '%');

	while (text_starts_with(rest, "%j"))
		rest = strchrnul(rest + (text_starts_with(rest, "%job%") ? strlen("%job%") : 1),
				 '%');

	AUTO_FREE char *folder = folder_within(pattern, (size_t)(rest - pattern));

	return must_exist(expand(folder, identity));
}

static struct error *open_in(const char *folder, const struct identity *identity,
			     struct output *output)
{
	const struct destination destination = { .folder = folder };

	TRY(destination_prepare(&destination));
	TRY(destination_open(&destination, identity, &output->file));
	output->folder = xstrdup(folder);
	return NULL;
}

struct error *output_open(const char *pattern, const struct identity *identity,
			  struct output *output)
{
	AUTO_FREE char *path = must_exist(expand(pattern, identity));
	bool is_file = names_a_file(pattern);
	AUTO_FREE char *folder = is_file ? folder_above(path, strlen(path)) : xstrdup(path);

	TRY(open_in(folder, identity, output));
	output->name = is_file ? TAKE(path) : NULL;
	return NULL;
}

struct error *output_open_temporary(const struct identity *identity, struct output *output)
{
	return open_in(temporary_folder(), identity, output);
}

/* dump.zst, then dump.2.zst */
static char *numbered_path(const void *name, unsigned number)
{
	const char *suffix = text_ends_with(name, SUFFIX) ? SUFFIX : "";
	int stem = (int)(strlen(name) - strlen(suffix));

	return number == 1 ? xstrdup(name) :
			     xasprintf("%.*s.%u%s", stem, (const char *)name, number, suffix);
}

struct error *output_publish(struct output *output, const struct snapshot_summary *summary)
{
	if (output->name)
		return destination_publish_numbered(&output->file, 1, numbered_path, output->name);
	return destination_publish(&(struct destination){ .folder = output->folder }, summary, 1,
				   &output->file);
}

void output_close(struct output *output)
{
	outfile_close(&output->file);
	free(output->name);
	free(output->folder);
	*output = (struct output){ 0 };
}
