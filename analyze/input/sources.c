#include "analyze/input/sources.h"

#include <limits.h>
#include <string.h>

#include "schema/base/regular_file.h"
#include "schema/base/text.h"

struct error *sources_add_folder(struct sources *sources, const char *folder)
{
	AUTO_FREE char *with_slash = xasprintf("%s/", folder);
	AUTO_FREE char *real = realpath(*folder ? with_slash : folder, NULL);

	if (!real)
		return error_errno("--source-dir %s", folder);
	vec_push(&sources->folders, xasprintf("%s%s", real, strcmp(real, "/") ? "/" : ""));
	return NULL;
}

static void expand_tabs(char **text)
{
	enum { TAB_WIDTH = 4 };
	AUTO_FREE char *old = *text;
	size_t size;
	FILE *out = must_exist(open_memstream(text, &size));

	for (char *rest = old; rest;) {
		fputs(strsep(&rest, "\t"), out);
		fprintf(out, "%*s", rest ? TAB_WIDTH : 0, "");
	}
	fclose(out);
}

static bool load_from(const char *folder, const char *name, struct source_file *file)
{
	AUTO_FREE char *joined = xasprintf("%s%s", folder, name);
	AUTO_FREE char *path = realpath(joined, NULL);
	AUTO_CLOSE int fd = path && text_starts_with(path, folder) ? open_regular(path) : -1;

	if (fd < 0)
		return false;

	AUTO_FREE char *same_file = xasprintf("/proc/self/fd/%d", fd);
	CLEANUP(error_destroy_at) struct error *error = text_read_file(same_file, &file->text);

	if (error)
		return false;
	file->path = TAKE(path);
	expand_tabs(&file->text);
	for (char *rest = file->text, *line; (line = strsep(&rest, "\n"));)
		vec_push(&file->lines, line);
	return true;
}

static void search(const struct sources *sources, const char *name, struct source_file *file)
{
	for (const char *tail = name; tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		vec_each(folder, &sources->folders)
			if (load_from(*folder, tail, file))
				return;
	}
}

const struct source_file *sources_find(struct sources *sources, const char *name)
{
	uint64_t key = hash_string(0, name);
	struct source_file *file = map_get_pointer(&sources->files, key);

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		map_put_pointer(&sources->files, key, file);
		if (strlen(name) < PATH_MAX)
			search(sources, name, file);
	}
	return file;
}

static void source_file_destroy(void *pointer)
{
	struct source_file *file = pointer;

	free(file->path);
	free(file->text);
	free(file->lines.items);
	free(file);
}

void sources_deinit(struct sources *sources)
{
	vec_free_all(&sources->folders);
	map_deinit_freeing(&sources->files, source_file_destroy);
}
