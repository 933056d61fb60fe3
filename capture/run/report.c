#include "capture/run/report.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/run/output.h"
#include "schema/base/clock.h"

#define ANALYZER "shmemanalyze"

/* Ranks dump at nearly one moment. The list is complete once it has not grown for this long. */
enum { LIST_QUIET_NS = 2000000000 };

void reporter_make_list(struct reporter *reporter, const char *output_pattern)
{
	AUTO_FREE char *folder = output_fixed_folder(output_pattern);
	AUTO_FREE char *place = realpath(access(folder, W_OK) == 0 ? folder : ".", NULL);
	AUTO_FREE char *path = place ? xasprintf("%s/.shmemcap-dumps-XXXXXX", place) : NULL;
	AUTO_CLOSE int fd = path ? mkostemp(path, O_CLOEXEC) : -1;

	if (fd >= 0)
		reporter->list_path = TAKE(path);
}

/* Appends from two hosts can collide on NFS, unless they hold a lock. */
static bool add_to_list(const char *list_path, const char *dump)
{
	AUTO_CLOSE int list = open(list_path, O_WRONLY | O_APPEND | O_CLOEXEC);
	AUTO_FREE char *path = realpath(dump, NULL);

	if (list < 0 || !path)
		return false;
	fcntl(list, F_SETLKW, &(struct flock){ .l_type = F_WRLCK });
	return write(list, path, strlen(path) + 1) > 0;
}

void reporter_add(struct reporter *reporter, const char *list_path, const char *dump)
{
	if (!list_path || !add_to_list(list_path, dump))
		vec_push(&reporter->waiting.words, xstrdup(dump));
}

static void read_list(struct reporter *reporter, bool is_last)
{
	AUTO_FCLOSE FILE *list = fopen(reporter->list_path, "re");
	AUTO_FREE char *path = NULL;
	struct stat status;
	size_t capacity = 0;

	if (!list || fstat(fileno(list), &status))
		return;
	if (is_last || status.st_size == reporter->list_size) {
		fseeko(list, reporter->list_taken, SEEK_SET);
		while (getdelim(&path, &capacity, '\0', list) > 0)
			vec_push(&reporter->waiting.words, xstrdup(path));
		reporter->list_taken = ftello(list);
	}
	reporter->list_size = status.st_size;
}

static char *analyzer_path(void)
{
	AUTO_FREE char *self = own_path();
	AUTO_FREE char *beside = xasprintf("%.*s" ANALYZER, (int)(basename(self) - self), self);

	return access(beside, X_OK) == 0 ? TAKE(beside) : xstrdup(ANALYZER);
}

/* The command's stdout may be data, so the report goes to stderr. */
static void start_analyzer(struct reporter *reporter)
{
	CLEANUP(command_line_deinit) struct command_line line = { 0 };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	vec_push(&line.words, analyzer_path());
	vec_push(&line.words, xstrdup("report"));
	vec_push(&line.words, xstrdup("--"));
	vec_each(dump, &reporter->waiting.words)
		vec_push(&line.words, *dump);
	vec_push(&line.words, NULL);
	reporter->waiting.words.count = 0;
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	errno = posix_spawnp(&reporter->analyzer, line.words.items[0], &actions, &attributes,
			     line.words.items, environ);
	if (errno)
		error_print(error_errno("--report: cannot start " ANALYZER));
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
}

/* The watcher's wait for any child may have collected it already. */
static void collect_analyzer(struct reporter *reporter, int options)
{
	if (reporter->analyzer && waitpid(reporter->analyzer, NULL, options))
		reporter->analyzer = 0;
}

uint64_t reporter_poll(struct reporter *reporter)
{
	if (reporter->list_path && monotonic_ns() >= reporter->next_look_ns) {
		read_list(reporter, false);
		reporter->next_look_ns = monotonic_ns() + LIST_QUIET_NS;
	}
	collect_analyzer(reporter, WNOHANG);
	if (!reporter->analyzer && reporter->waiting.words.count)
		start_analyzer(reporter);
	return reporter->list_path ? reporter->next_look_ns : UINT64_MAX;
}

void reporter_finish(struct reporter *reporter)
{
	if (reporter->list_path) {
		read_list(reporter, true);
		unlink(reporter->list_path);
	}
	collect_analyzer(reporter, 0);
	if (reporter->waiting.words.count)
		start_analyzer(reporter);
	collect_analyzer(reporter, 0);
	command_line_deinit(&reporter->waiting);
	free(reporter->list_path);
}
