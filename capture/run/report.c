#include "capture/run/report.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/run/output.h"
#include "capture/snapshot/analyzer.h"
#include "schema/base/clock.h"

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

/* The command's stdout may be data, so the report goes to stderr. */
static void start_analyzer(struct reporter *reporter)
{
	struct error *error =
		analyzer_start_report(reporter->waiting.words.items, reporter->waiting.words.count,
				      STDERR_FILENO, &reporter->analyzer);

	if (error)
		error_print(error_wrap(error, "--report"));
	command_line_deinit(&reporter->waiting);
	reporter->waiting = (struct command_line){ 0 };
}

/* The watcher's wait for any child may have collected it already. */
static void collect_analyzer(struct reporter *reporter, int options)
{
	if (reporter->analyzer && waitpid(reporter->analyzer, NULL, options))
		reporter->analyzer = 0;
}

uint64_t reporter_poll(struct reporter *reporter)
{
	/* A thread that holds the lock wakes the main thread afterwards. */
	if (pthread_mutex_trylock(&reporter->lock))
		return UINT64_MAX;
	if (reporter->list_path && monotonic_ns() >= reporter->next_look_ns) {
		read_list(reporter, false);
		reporter->next_look_ns = monotonic_ns() + LIST_QUIET_NS;
	}
	collect_analyzer(reporter, WNOHANG);
	if (!reporter->analyzer && reporter->waiting.words.count)
		start_analyzer(reporter);
	pthread_mutex_unlock(&reporter->lock);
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
