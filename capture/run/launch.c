#include "capture/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/host/proc.h"

void command_line_deinit(struct command_line *line)
{
	vec_free_all(&line->words);
}

static void print_quoted(FILE *out, const char *word)
{
	if (*word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]{}#~!")) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\'", out);
		fputc(*word, out);
	}
	fputc('\'', out);
}

char *command_line_text(char *const *words)
{
	char *text = NULL;
	size_t size;
	FILE *out = must_exist(open_memstream(&text, &size));

	for (; *words; words++) {
		print_quoted(out, *words);
		fputs(words[1] ? " " : "", out);
	}
	fclose(out);
	return must_exist(text);
}

char *own_path(void)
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

	for (size_t i = 0; i < COUNT_OF(ours); i++)
		if (strcmp(option, ours[i]) == 0)
			return false;
	return true;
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

struct command_line launch_successor(const struct run_settings *settings, pid_t root)
{
	AUTO_FREE char *adopt = xasprintf("--adopt=%d", root);
	struct command_line line = { 0 };

	add_watcher(settings, adopt, &line);
	for (char *const *word = settings->operands; *word && !settings->adopted; word++)
		vec_push(&line.words, xstrdup(*word));
	vec_push(&line.words, NULL);
	return line;
}

/* A job, and a folder to work in, are often named after the program. */
static bool is_option_value(char *const *word)
{
	static const char *const options[] = { "-J",	"--job-name", "-D", "--chdir", "-wd",
					       "-wdir", "--wdir",     "-o", "--output" };

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (strcmp(word[-1], options[i]) == 0)
			return true;
	return **word == '-';
}

struct error *launch_wrap_ranks(const struct run_settings *settings, const char *dump_list,
				struct command_line *line)
{
	const char *name = basename(settings->launcher);
	AUTO_FREE char *list_option = dump_list ? xasprintf("--dump-list=%s", dump_list) : NULL;
	bool wrapped_any = false, wrapped_part = false;

	for (char *const *word = settings->operands; *word; word++) {
		if (!wrapped_part && strcmp(basename(*word), name) == 0 &&
		    (word == settings->operands || !is_option_value(word))) {
			add_watcher(settings, list_option, line);
			wrapped_any = wrapped_part = true;
		}
		/* A colon parts the programs of one mpirun line. */
		wrapped_part &= strcmp(*word, ":") != 0;
		vec_push(&line->words, xstrdup(*word));
	}
	vec_push(&line->words, NULL);
	if (!wrapped_any)
		return error_new("--launcher: no word of the command is %s; name the program that "
				 "each rank runs",
				 name);
	return NULL;
}

void launch_in_place(char *const *words)
{
	execvp(words[0], words);
	error_print(error_errno("cannot start %s", words[0]));
	_exit(EXIT_CANNOT_START);
}

struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
};

static void __attribute__((noreturn)) become(char *const *words, const struct inheritance *original)
{
	sigaction(SIGCHLD, &original->on_child, NULL);
	sigprocmask(SIG_SETMASK, &original->mask, NULL);
	launch_in_place(words);
}

/* The other end of a pipe must see it close when the command closes it. */
static void drop_inherited_descriptors(void)
{
	CLEANUP(pids_deinit) struct pids descriptors = proc_numbers_in("/proc/self/fd");
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	vec_each(fd, &descriptors.list)
		if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
			close(*fd);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != STDERR_FILENO || fcntl(fd, F_GETFD) < 0)
			dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
}

/* The child starts the command when the gate closes, which our death does too. */
static struct error *fork_command(char *const *words, const struct inheritance *original,
				  bool watch, struct tracees *tracees)
{
	int gate[2];
	char byte;

	if (pipe2(gate, O_CLOEXEC))
		return error_errno("making a pipe");

	AUTO_CLOSE int read_end = gate[0];
	AUTO_CLOSE int write_end = gate[1];

	tracees->root = fork();
	if (tracees->root < 0)
		return error_errno("starting a process");
	if (tracees->root == 0) {
		close(write_end);
		while (read(read_end, &byte, 1) > 0)
			continue;
		become(words, original);
	}

	struct error *error = watch ? tracees_seize(tracees, tracees->root) : NULL;

	if (error) {
		kill(tracees->root, SIGKILL);
		waitpid(tracees->root, NULL, 0);
	}
	return error;
}

void launch_as_child(char *const *words, bool watch, struct tracees *tracees)
{
	struct inheritance original;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &original.mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &original.on_child);

	struct error *error = fork_command(words, &original, watch, tracees);

	if (error) {
		error_print(
			error_wrap(error, "%s runs unwatched, and will leave no dump", words[0]));
		become(words, &original);
	}
	drop_inherited_descriptors();
}
