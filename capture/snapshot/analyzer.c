#include "capture/snapshot/analyzer.h"

#include <string.h>
#include <unistd.h>

#include "schema/base/child.h"
#include "schema/host/proc.h"

#define ANALYZER "shmemanalyze"

static char *analyzer_path(void)
{
	AUTO_FREE char *self = proc_link(getpid(), "exe");
	AUTO_FREE char *beside =
		self ? xasprintf("%.*s" ANALYZER, (int)(basename(self) - self), self) : NULL;

	return beside && access(beside, X_OK) == 0 ? TAKE(beside) : xstrdup(ANALYZER);
}

/* WORDS and the result end with NULL. */
static const char **with_dumps(const char *const *words, char *const *dumps, size_t count)
{
	VEC(const char *) line = { 0 };

	for (; *words; words++)
		vec_push(&line, *words);
	for (size_t i = 0; i < count; i++)
		vec_push(&line, dumps[i]);
	vec_push(&line, NULL);
	return line.items;
}

struct error *analyzer_start_report(char *const *dumps, size_t count, int output, pid_t *child)
{
	AUTO_FREE char *path = analyzer_path();
	const char *words[] = { path, "report", "--", NULL };
	AUTO_FREE const char **line = with_dumps(words, dumps, count);

	return child_start(line, output, STDERR_FILENO, child);
}

struct error *analyzer_query(char *const *dumps, size_t count, const char *query, char **result)
{
	AUTO_FREE char *path = analyzer_path();
	const char *words[] = { path, "sql", "--format=csv", "-e", query, "--", NULL };
	AUTO_FREE const char **line = with_dumps(words, dumps, count);
	AUTO_FREE char *text = NULL;
	int status = -1;

	TRY(child_read(line, 0, &text, &status));
	if (status || !*text)
		return error_new(ANALYZER " could not read the dumps");
	*result = TAKE(text);
	return NULL;
}
