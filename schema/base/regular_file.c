#include "schema/base/regular_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "schema/base/alloc.h"

/* O_PATH lets us examine the file before opening it, with no race. procfs, sysfs and the like
 * have regular files whose reading blocks or touches hardware. */
int open_regular(const char *path)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	struct statfs system;
	struct stat status;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    fstatfs(handle, &system) || system.f_type == PROC_SUPER_MAGIC ||
	    system.f_type == SYSFS_MAGIC || system.f_type == DEBUGFS_MAGIC)
		return -1;

	AUTO_FREE char *same_file = xasprintf("/proc/self/fd/%d", handle);

	return open(same_file, O_RDONLY | O_CLOEXEC);
}
