#include "analyze/commands/inspect/folder.h"

#include <string.h>
#include <sys/stat.h>

#include "analyze/commands/output_file.h"

struct error *folder_make(const char *folder)
{
	struct stat status;

	if (mkdir(folder, 0700) == 0 || (stat(folder, &status) == 0 && S_ISDIR(status.st_mode)))
		return NULL;
	return error_errno("making the folder %s", folder);
}

static struct error *check_kind(const char *path, mode_t kind)
{
	struct stat status;

	if (lstat(path, &status) == 0 && (status.st_mode & S_IFMT) != kind)
		return error_new("%s is in the way: it is not a plain %s", path,
				 kind == S_IFDIR ? "folder" : "file");
	return NULL;
}

struct error *folder_open_file(const char *folder, const char *name, bool force,
			       struct outfile *file)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name + strspn(name, "/"));
	size_t depth = 0, steps = 0;

	for (char *part = path + strlen(folder) + 1, *end; (end = strchr(part, '/'));
	     part = end + 1) {
		*end = '\0';

		bool goes_up = strcmp(part, "..") == 0;

		if ((goes_up && !depth) || ++steps > FOLDER_NESTING_LIMIT)
			return error_new("%s leads outside %s, or too far into it", name, folder);
		if (goes_up)
			depth--;
		else if (*part && strcmp(part, ".") != 0)
			depth++;
		TRY(check_kind(path, S_IFDIR));
		TRY(folder_make(path));
		*end = '/';
	}
	TRY(check_kind(path, S_IFREG));
	return output_file_open(path, PRIVATE_FILE_MODE, force, file);
}

struct error *folder_make_inner(const char *folder, const char *name, char **result)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	TRY(check_kind(path, S_IFDIR));
	TRY(folder_make(path));
	*result = TAKE(path);
	return NULL;
}
