#include "analyze/output_file.h"

#include <errno.h>

struct error *output_file_open(const char *path, mode_t mode, bool force, struct outfile *file)
{
	struct error *error = outfile_open(path, mode, force, file);

	if (!error || error->code != EEXIST)
		return error;
	error_destroy(error);
	return error_new("%s exists; pass --force to replace it", path);
}
