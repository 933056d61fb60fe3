#include "analyze/report/excerpts.h"

#include <string.h>
#include <sys/stat.h>

#include "analyze/input/sources.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { LINES_BEFORE = 3, LINES_AFTER = 2, WIDTH_LIMIT = 160 };

struct excerpter {
	struct sources offered, at_hand;
};

static void excerpter_deinit(struct excerpter *excerpter)
{
	sources_deinit(&excerpter->offered);
	sources_deinit(&excerpter->at_hand);
}

/* A dump may name any file, but only a program's text is ever shown. */
static bool is_source_name(const char *path)
{
	static const char *const endings[] = { ".c",   ".cc",  ".cpp", ".cxx", ".h",
					       ".hh",  ".hpp", ".hxx", ".hip", ".cu",
					       ".cuh", ".cl",  ".py",  ".f",   ".f90",
					       ".f03", ".f08", ".rs",  ".inl", ".jl" };

	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (strcasecmp(strrchr(path, '.') ?: "", endings[i]) == 0)
			return true;
	return false;
}

static int64_t modified_ms(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return INT64_MAX;
	return status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
}

static bool predates_job(const struct source_file *file, const struct node *site)
{
	/* The kernel gives the time of boot, and so of a process's start, to the second. */
	enum { START_ERROR_MS = 1000 };
	int64_t modified = modified_ms(file->path);

	return modified - START_ERROR_MS <= field_number(site, "start_time_ms") &&
	       (!field_is_set(site, "program") ||
		modified <= modified_ms(field_text(site, "program")));
}

/* Fortran ignores case. */
static bool names(const char *line, const struct node *site, const char *name)
{
	return field_is_set(site, name) && strcasestr(line, field_text(site, name));
}

/* The line should name the function that it calls. A macro, operator or alias may hide that name,
 * so a file that is older than the job matches without it. */
static bool matches(const struct source_file *file, const struct node *site)
{
	uint64_t line = (uint64_t)field_number(site, "line");
	bool is_inside = !field_is_set(site, "function");

	if (line - 1 >= file->lines.count)
		return false;
	for (size_t i = 0; i < line; i++)
		is_inside |= names(file->lines.items[i], site, "function");
	return names(file->lines.items[line - 1], site, "callee") ||
	       (is_inside && (predates_job(file, site) || !field_is_set(site, "callee") ||
			      text_starts_with(field_text(site, "callee"), "__")));
}

static void add_number(struct node *record, const char *name, size_t number)
{
	AUTO_FREE char *digits = xasprintf("%zu", number);

	node_add_number(record, name, digits);
}

static void add_lines(struct node *source, const struct source_file *file, const struct node *site)
{
	size_t current = (size_t)field_number(site, "line");
	size_t last = MIN(current + LINES_AFTER, file->lines.count);

	source->kind = NODE_RECORD;
	node_add_text(source, "file", field_text(site, "file"));
	add_number(source, "line", current);
	node_add_flag(source, "is_newer", !predates_job(file, site));

	struct node *lines = node_add(source, "lines", NODE_LIST);

	for (size_t i = MAX(current, (size_t)LINES_BEFORE + 1) - LINES_BEFORE; i <= last; i++) {
		struct node *line = node_add(lines, NULL, NODE_RECORD);
		const char *whole = file->lines.items[i - 1];
		AUTO_FREE char *text = xasprintf("%.*s%s", WIDTH_LIMIT, whole,
						 strlen(whole) > WIDTH_LIMIT ? "..." : "");

		add_number(line, "line", i);
		node_add_text(line, "text", text);
	}
}

static void add_excerpt(struct excerpter *excerpter, struct node *group)
{
	struct node *source = node_add(group, "source", NODE_NULL);

	each_item(site, group, "_sites") {
		const char *name = field_text(site, "file");
		const struct source_file *file = sources_find(&excerpter->offered, name);
		bool is_offered = file->path;

		/* The compiler's and ROCm's own headers are not where the user's bug is. */
		if (!is_offered && is_source_name(name) && !strstr(name, "/include/hip/") &&
		    !text_starts_with(name, "/usr/include/"))
			file = sources_find(&excerpter->at_hand, name);
		if (!file->path || !is_source_name(file->path))
			continue;
		if (matches(file, site) && (is_offered || predates_job(file, site)))
			add_lines(source, file, site);
		else
			node_add_text(group, is_offered ? "_unmatched" : "_newer", file->path);
		return;
	}
}

void add_excerpts(struct node *document, const struct source_search *search)
{
	CLEANUP(excerpter_deinit) struct excerpter excerpter = { 0 };
	static const char *const lists[] = { "groups", "thread_groups" };

	for (size_t i = 0; i < search->count; i++)
		error_destroy(sources_add_folder(&excerpter.offered, search->folders[i]));
	if (search->at_hand) {
		error_destroy(sources_add_folder(&excerpter.at_hand, "."));
		error_destroy(sources_add_folder(&excerpter.at_hand, "/"));
	}
	each_item(report, document, "reports")
		for (size_t i = 0; i < COUNT_OF(lists); i++)
			for (struct node *group = field(report, lists[i])->first; group;
			     group = group->next)
				add_excerpt(&excerpter, group);
}
