#include "capture/snapshot/analyzer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/host/proc.h"

#define ANALYZER "shmemanalyze"

static char *analyzer_path(void)
{
	AUTO_FREE char *self = proc_link(getpid(), "exe");
	AUTO_FREE char *beside =
		self ? xasprintf("%.*s" ANALYZER, (int)(basename(self) - self), self) : NULL;

	return beside && access(beside, X_OK) == 0 ? TAKE(beside) : xstrdup(ANALYZER);
}

/* WORDS end with NULL. ERRORS is the descriptor for its stderr. */
static struct error *start(const char *const *words, char *const *dumps, size_t count, int output,
			   int errors, pid_t *child)
{
	AUTO_FREE char *path = analyzer_path();
	VEC(const char *) line = { 0 };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, broken_pipe;

	for (vec_push(&line, path); *words; words++)
		vec_push(&line, *words);
	vec_push(&line, "--");
	for (size_t i = 0; i < count; i++)
		vec_push(&line, dumps[i]);
	vec_push(&line, NULL);
	sigemptyset(&none);
	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &broken_pipe);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);

	int failure = posix_spawnp(child, path, &actions, &attributes, (char *const *)line.items,
				   environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(line.items);
	/* A folder on the PATH that we may not search gives EACCES. */
	errno = failure == EACCES ? ENOENT : failure;
	return failure ? error_errno("cannot start " ANALYZER) : NULL;
}

struct error *analyzer_start_report(char *const *dumps, size_t count, int output, pid_t *child)
{
	return start((const char *[]){ "report", NULL }, dumps, count, output, STDERR_FILENO,
		     child);
}

struct error *analyzer_query(char *const *dumps, size_t count, const char *query, char **result)
{
	const char *words[] = { "sql", "--format=csv", "-e", query, NULL };
	AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	AUTO_FREE char *text = NULL;
	int ends[2], status = -1;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return error_errno("making a pipe");

	AUTO_FCLOSE FILE *input = must_exist(fdopen(ends[0], "r"));
	struct error *error = start(words, dumps, count, ends[1], null, &child);

	close(ends[1]);
	TRY(error);

	ssize_t size = getdelim(&text, &(size_t){ 0 }, '\0', input);

	waitpid(child, &status, 0);
	if (status || size <= 0)
		return error_new(ANALYZER " could not read the dumps");
	*result = TAKE(text);
	return NULL;
}
