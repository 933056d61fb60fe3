#include "analyze/report/excerpts.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { LINES_BEFORE = 3, LINES_AFTER = 2, WIDTH_LIMIT = 160 };

/* A dump may name any file, but only a program's text is ever shown. */
static bool is_source_name(const char *path)
{
	static const char *const endings[] = { ".c",   ".cc",  ".cpp", ".cxx", ".h",
					       ".hh",  ".hpp", ".hxx", ".hip", ".cu",
					       ".cuh", ".cl",  ".py",  ".f",   ".f90",
					       ".f03", ".f08", ".rs",  ".inl", ".jl" };

	return array_find(ending, endings, strcasecmp(strrchr(path, '.') ?: "", *ending) == 0);
}

/* -1 if there is no such file. */
static int64_t modified_ms(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -1;
	return status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
}

enum age { AGE_UNKNOWN, AGE_OLDER, AGE_NEWER };

/* Compared with the process's start, which other tools' cores lack, and with its program. */
static enum age age_of(const struct source_file *file, const struct node *site)
{
	/* The kernel gives the time of boot, and so of a process's start, to the second. */
	enum { START_ERROR_MS = 1000 };
	int64_t modified = modified_ms(file->path);
	int64_t built = modified_ms(field(site, "program")->text ?: "");
	bool has_start = field_is_set(site, "start_time_ms");

	if ((has_start && modified - START_ERROR_MS > field_number(site, "start_time_ms")) ||
	    (built >= 0 && modified > built))
		return AGE_NEWER;
	return has_start || built >= 0 ? AGE_OLDER : AGE_UNKNOWN;
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* Whether LINE has WORD, which may be NULL, as a whole word. Fortran ignores case. */
static bool names(const char *line, const char *word)
{
	for (const char *c = line; word && *word && (c = strcasestr(c, word)); c++)
		if ((c == line || !is_in_word(c[-1])) && !is_in_word(c[strlen(word)]))
			return true;
	return false;
}

enum match { MATCH_NONE, MATCH_PLAUSIBLE, MATCH_NAMES_CALL };

/* A macro, operator or alias may hide the name of the call, so a file that is older than the job is
 * plausible without it. */
static enum match match_of(const struct source_file *file, const struct node *site)
{
	uint64_t line = (uint64_t)field_number(site, "line");
	const char *function = field(site, "function")->text, *callee = field(site, "callee")->text;
	const char *call = field(site, "call")->text, *dot = call ? strrchr(call, '.') : NULL;
	bool is_inside = !function;

	if (line - 1 >= file->lines.count)
		return MATCH_NONE;
	if (names(file->lines.items[line - 1], callee) ||
	    names(file->lines.items[line - 1], dot ? dot + 1 : call))
		return MATCH_NAMES_CALL;
	for (size_t i = 0; i < line; i++)
		is_inside |= names(file->lines.items[i], function);
	if (callee && !text_starts_with(callee, "__") && age_of(file, site) != AGE_OLDER)
		return MATCH_NONE;
	return is_inside ? MATCH_PLAUSIBLE : MATCH_NONE;
}

static bool is_at_recorded_path(const struct source_file *file, const struct node *site)
{
	AUTO_FREE char *recorded = realpath(field_text(site, "file"), NULL);

	return recorded && strcmp(recorded, file->path) == 0;
}

/* Another machine's main.c or /app/train.py is seldom this one's, so a dump from there needs both
 * an absolute path and a function that the file names. */
static bool path_identifies(const struct source_file *file, const struct node *site)
{
	struct utsname machine;

	return is_at_recorded_path(file, site) &&
	       ((!uname(&machine) && field_is(site, "host", machine.nodename)) ||
		(*field_text(site, "file") == '/' && field_is_set(site, "function")));
}

static void add_lines(struct node *source, const struct source_file *file, const struct node *site)
{
	size_t current = (size_t)field_number(site, "line");
	size_t last = MIN(current + LINES_AFTER, file->lines.count);

	source->kind = NODE_RECORD;
	node_add_text(source, "file", field_text(site, "file"));
	node_add_number(source, "line", (int64_t)current);
	node_add_flag(source, "is_newer", age_of(file, site) == AGE_NEWER);

	struct node *lines = node_add(source, "lines", NODE_LIST);

	for (size_t i = MAX(current, (size_t)LINES_BEFORE + 1) - LINES_BEFORE; i <= last; i++) {
		struct node *line = node_add(lines, NULL, NODE_RECORD);
		const char *whole = file->lines.items[i - 1];
		AUTO_FREE char *text = xasprintf("%.*s%s", WIDTH_LIMIT, whole,
						 strlen(whole) > WIDTH_LIMIT ? "..." : "");

		node_add_number(line, "line", (int64_t)i);
		node_add_text(line, "text", text);
	}
}

static void add_excerpt(struct sources *offered, struct sources *at_hand, struct node *group)
{
	struct node *source = node_add(group, "source", NODE_NULL);

	each_item(site, group, "_sites") {
		const char *name = field_text(site, "file");
		const struct source_file *file = sources_find(offered, name);
		bool is_offered = file->path;

		/* The compiler's and ROCm's own headers are not where the user's bug is. */
		if (!is_offered && is_source_name(name) && !strstr(name, "/include/hip/") &&
		    !text_starts_with(name, "/usr/include/"))
			file = sources_find(at_hand, name);
		if (!file->path || !is_source_name(file->path))
			continue;

		enum match match = match_of(file, site);

		if (match == MATCH_NONE && !is_offered && !is_at_recorded_path(file, site))
			continue;
		if (match == MATCH_NONE)
			node_add_text(group, "_unmatched", file->path);
		else if (is_offered || (age_of(file, site) == AGE_OLDER &&
					(match == MATCH_NAMES_CALL || path_identifies(file, site))))
			add_lines(source, file, site);
		else
			node_add_text(group, "_doubted", file->path);
		return;
	}
}

void add_excerpts(struct node *document, struct sources *offered, bool searches_unasked)
{
	CLEANUP(sources_deinit) struct sources at_hand = { 0 };
	static const char *const lists[] = { "groups", "thread_groups" };

	if (searches_unasked) {
		error_destroy(sources_add_folder(&at_hand, "."));
		error_destroy(sources_add_folder(&at_hand, "/"));
	}
	each_item(report, document, "reports")
		for (size_t i = 0; i < COUNT_OF(lists); i++)
			for (struct node *group = field(report, lists[i])->first; group;
			     group = group->next)
				add_excerpt(offered, &at_hand, group);
}
