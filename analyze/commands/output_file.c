#include "analyze/commands/output_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static struct error *check_not_dump(const char *path, bool may_be_zip)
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

struct error *output_file_open_binary(const char *path, const char *what, bool may_be_zip,
				      bool force, struct outfile *file)
{
	TRY(check_not_dump(path, may_be_zip));
	TRY(output_file_open(path, PRIVATE_FILE_MODE, force, file));
	if (isatty(file->fd))
		return error_new("%s is not for a terminal; name a file with -o", what);
	return NULL;
}
