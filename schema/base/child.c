#include "schema/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/base/clock.h"

enum { READ_SIZE = 65536, POLL_MS = 100 };

struct error *child_start(const char *const *words, int output, int errors, pid_t *child)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;

	sigemptyset(&signals);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

	int failure =
		posix_spawnp(child, words[0], &actions, &attributes, (char *const *)words, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	/* A folder on the PATH that we may not search gives EACCES. */
	errno = failure == EACCES ? ENOENT : failure;
	return failure ? error_errno("cannot start %s", basename(words[0])) : NULL;
}

/* NULL if it takes too long or is too large. */
static char *read_to_end(int input, unsigned seconds)
{
	uint64_t end_ns = seconds ? monotonic_ns() + (uint64_t)seconds * NS_PER_SECOND : UINT64_MAX;
	VEC(char) text = { 0 };

	while (monotonic_ns() < end_ns && text.count < CHILD_OUTPUT_LIMIT) {
		if (poll(&(struct pollfd){ .fd = input, .events = POLLIN }, 1, POLL_MS) <= 0)
			continue;

		ssize_t got = read(input, vec_extend(&text, READ_SIZE), READ_SIZE);

		text.count -= READ_SIZE - (got > 0 ? (size_t)got : 0);
		if (got == 0) {
			vec_push(&text, '\0');
			return text.items;
		}
	}
	free(text.items);
	return NULL;
}

struct error *child_read(const char *const *words, unsigned seconds, char **output, int *status)
{
	AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return error_errno("making a pipe");

	AUTO_CLOSE int input = ends[0];
	struct error *error = child_start(words, ends[1], null, &child);

	close(ends[1]);
	TRY(error);
	*output = read_to_end(input, seconds);
	if (!*output)
		kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, status, 0));
	return *output ? NULL : error_new("%s did not finish in %u s", basename(words[0]), seconds);
}
