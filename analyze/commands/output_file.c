#include "analyze/commands/output_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "analyze/input/archives.h"
#include "schema/base/text.h"

struct error *output_file_open(const char *path, mode_t mode, bool force, struct outfile *file)
{
	struct error *error = outfile_open(path, mode, force, file);

	if (!error || error->code != EEXIST)
		return error;
	error_destroy(error);
	return error_new("%s exists; pass --force to replace it", path);
}

struct error *output_file_check_not_dump(const char *path, bool may_be_zip)
{
	CLEANUP(inputs_deinit) struct inputs held = { 0 };
	AUTO_FREE char *name = xstrdup(path);
	struct stat file;

	if (strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode))
		inputs_find(&name, 1, &held);
	if (may_be_zip && inputs_have_archives(&held) && text_ends_with(path, ".zip"))
		return NULL;
	return held.dumps.count ? error_new("%s holds a dump, and is never replaced", path) : NULL;
}
