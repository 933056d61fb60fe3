#include "capture/run/command_line.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "schema/base/text.h"
#include "schema/host/proc.h"

void command_line_deinit(struct command_line *line)
{
	vec_free_all(&line->words);
}

char *command_line_text(char *const *words)
{
	char *text = NULL;
	size_t size;
	FILE *out = must_exist(open_memstream(&text, &size));

	for (; *words; words++) {
		text_put_shell_word(out, *words);
		fputs(words[1] ? " " : "", out);
	}
	fclose(out);
	return must_exist(text);
}

static char *own_path(void)
{
	char *path = proc_link(getpid(), "exe");

	return path ? path : xstrdup(program_invocation_name);
}

/* A launcher may start its ranks in another folder. */
static char *absolute_pattern(const char *pattern)
{
	AUTO_FREE char *here = get_current_dir_name();

	if (*pattern == '/' || !here || strchr(here, '%'))
		return xstrdup(pattern);
	return xasprintf("%s/%s", here, strcmp(pattern, ".") == 0 ? "" : pattern);
}

static bool is_passed_on(const char *option)
{
	static const char *const ours[] = { "launcher", "preset", "output", "verbose", "adopt" };

	return !array_find(own, ours, strcmp(option, *own) == 0);
}

/* Options go by argument, since launchers differ in which variables they pass on. */
static void add_watcher(const struct run_settings *settings, const char *last_option,
			struct command_line *line)
{
	AUTO_FREE char *output = absolute_pattern(settings->output);

	vec_push(&line->words, own_path());
	vec_push(&line->words, xstrdup("run"));
	vec_push(&line->words, xasprintf("--output=%s", output));
	vec_each(given, &settings->parser.given)
		if (is_passed_on(given->spec->name))
			vec_push(&line->words,
				 xasprintf("--%s%s%s", given->spec->name, given->value ? "=" : "",
					   given->value ? given->value : ""));
	if (last_option)
		vec_push(&line->words, xstrdup(last_option));
	vec_push(&line->words, xstrdup("--"));
}

struct command_line command_line_of_successor(const struct run_settings *settings, pid_t root)
{
	AUTO_FREE char *adopt = xasprintf("--adopt=%d", root);
	struct command_line line = { 0 };

	add_watcher(settings, adopt, &line);
	for (char *const *word = settings->operands; *word && !settings->adopted; word++)
		vec_push(&line.words, xstrdup(*word));
	vec_push(&line.words, NULL);
	return line;
}

/* In `srun -J app ./app`, the first `app` is not the program. */
static bool is_option_value(char *const *word)
{
	static const char *const options[] = { "-J",	"--job-name", "-D", "--chdir", "-wd",
					       "-wdir", "--wdir",     "-o", "--output" };

	return array_find(option, options, strcmp(word[-1], *option) == 0) || **word == '-';
}

/* Python and its launchers. The watcher goes in front of them, not of their script. */
static bool runs_scripts(const char *word)
{
	const char *name = basename(word);

	return text_starts_with(name, "python") || strcmp(name, "torchrun") == 0 ||
	       strcmp(name, "deepspeed") == 0 || strcmp(name, "accelerate") == 0;
}

/* The word before which the watcher goes, between PART and the next colon; or NULL. */
static char *const *find_program(char *const *line, char *const *part, const char *name)
{
	char *const *interpreter = NULL;

	for (char *const *word = part; *word && strcmp(*word, ":") != 0; word++) {
		if (word != line && is_option_value(word))
			continue;
		if (strcmp(basename(*word), name) == 0)
			return interpreter && !runs_scripts(*word) ? interpreter : word;
		if (runs_scripts(*word))
			interpreter = word;
	}
	return NULL;
}

struct error *command_line_wrap_ranks(const struct run_settings *settings, const char *dump_list,
				      struct command_line *line)
{
	const char *name = basename(settings->launcher);
	AUTO_FREE char *list_option = dump_list ? xasprintf("--dump-list=%s", dump_list) : NULL;
	char *const *program = NULL;
	bool wrapped_any = false;

	for (char *const *word = settings->operands; *word; word++) {
		/* A colon separates the programs of one mpirun line. */
		if (word == settings->operands || strcmp(word[-1], ":") == 0)
			program = find_program(settings->operands, word, name);
		if (word == program) {
			add_watcher(settings, list_option, line);
			wrapped_any = true;
		}
		vec_push(&line->words, xstrdup(*word));
	}
	vec_push(&line->words, NULL);
	if (!wrapped_any)
		return error_new("--launcher: no word of the command is %s; name the program that "
				 "each rank runs",
				 name);
	return NULL;
}
