#include "schema/host/python.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/base/clock.h"
#include "schema/base/text.h"
#include "schema/host/json.h"

enum { READ_SIZE = 65536, NS_PER_MS = 1000000 };

bool python_is_loaded(const struct host_modules *modules)
{
	vec_each(module, &modules->list)
		if (text_starts_with(module->name, "python") ||
		    text_starts_with(module->name, "libpython"))
			return true;
	return false;
}

static struct error *start_py_spy(pid_t pid, int output, pid_t *child)
{
	AUTO_FREE char *pid_text = xasprintf("%d", pid);
	char *argv[] = { "py-spy", "dump", "--json", "--nonblocking", "--pid", pid_text, NULL };
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	int failure = posix_spawnp(child, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	/* A folder on the PATH that we may not search gives EACCES. */
	errno = failure == EACCES ? ENOENT : failure;
	return failure ? error_errno("starting py-spy") : NULL;
}

/* NULL if it takes too long or is too large. */
static char *read_to_end(int input)
{
	uint64_t deadline_ms = monotonic_ns() / NS_PER_MS + PY_SPY_SECONDS * 1000;
	struct pollfd readable = { .fd = input, .events = POLLIN };
	VEC(char) text = { 0 };

	for (uint64_t now_ms; (now_ms = monotonic_ns() / NS_PER_MS) < deadline_ms &&
			      text.count < PY_SPY_OUTPUT_LIMIT;) {
		if (poll(&readable, 1, (int)(deadline_ms - now_ms)) <= 0)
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

struct error *python_read_stacks(pid_t pid, char **json)
{
	int ends[2], status = 0;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return error_errno("starting py-spy");

	AUTO_CLOSE int input = ends[0];
	struct error *error = start_py_spy(pid, ends[1], &child);

	close(ends[1]);
	TRY(error);

	AUTO_FREE char *text = read_to_end(input);

	if (!text)
		kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (!text)
		return error_new("py-spy did not finish in %d s", PY_SPY_SECONDS);
	if (status)
		return error_new("py-spy failed; `py-spy dump --nonblocking --pid %d` says why",
				 pid);
	*json = TAKE(text);
	return NULL;
}

/* py-spy's thread ids are a container's own, and missing before Python 3.11. A pthread_t is sure.
 */
static pid_t host_tid(const struct host_threads *threads, uint64_t pthread, uint64_t claimed_tid)
{
	pid_t claimed = 0;

	vec_each(thread, &threads->list) {
		if (pthread && host_thread_pointer(threads->arch, thread) == pthread)
			return thread->tid;
		if ((uint64_t)thread->tid == claimed_tid)
			claimed = thread->tid;
	}
	return claimed;
}

static void add_thread(const char *thread, const struct host_threads *threads, struct facts *facts)
{
	uint64_t pthread = json_integer(json_member(thread, "thread_id"));
	pid_t tid = host_tid(threads, pthread, json_integer(json_member(thread, "os_thread_id")));
	AUTO_FREE char *name = json_text(json_member(thread, "thread_name"));
	bool holds_gil = json_is_true(json_member(thread, "owns_gil"));
	unsigned depth = 0;

	for (const char *frame = json_first(json_member(thread, "frames")); frame;
	     frame = json_next(frame)) {
		AUTO_FREE char *function = json_text(json_member(frame, "name"));
		AUTO_FREE char *file = json_text(json_member(frame, "filename"));
		uint64_t line = json_integer(json_member(frame, "line"));

		if (function && file)
			FACT(facts, "python_frames", FACT_INT("python_thread", pthread),
			     FACT_INT_IF(tid, "tid", tid), FACT_TEXT("thread_name", name),
			     FACT_INT("holds_gil", holds_gil), FACT_INT("depth", depth++),
			     FACT_TEXT("function", function), FACT_TEXT("file", file),
			     FACT_INT_IF(line, "line", line));
	}
}

struct error *python_add_facts(const char *json, const struct host_threads *threads,
			       struct facts *facts)
{
	if (!json_is_whole_array(json))
		return error_new("py-spy's output is not a list of threads");
	for (const char *thread = json_first(json); thread; thread = json_next(thread))
		add_thread(thread, threads, facts);
	return NULL;
}
