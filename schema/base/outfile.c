#include "schema/base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/clock.h"

static char *temporary_name(const char *path)
{
	return xasprintf("%s.%x%lx.part", path, (unsigned)getpid(), monotonic_ns());
}

/* A file with no name leaves nothing behind after kill -9. Network file systems lack them. */
static int create_beside(struct outfile *file, const char *path, mode_t mode)
{
	AUTO_FREE char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);

	if (fd >= 0)
		return fd;
	file->temporary = temporary_name(path);
	return open(file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
}

struct error *outfile_open(const char *path, mode_t mode, bool replace, struct outfile *file)
{
	bool is_stdout = strcmp(path, "-") == 0;
	struct stat status;
	bool exists = !is_stdout && stat(path, &status) == 0;
	struct outfile opened = { .replace = replace,
				  .is_stream = is_stdout || (exists && !S_ISREG(status.st_mode)) };

	if (exists && !opened.is_stream && !replace) {
		errno = EEXIST;
		return error_errno("%s", path);
	}
	/* Replace a symbolic link's target, never the link itself, which may be /dev/stdout. */
	AUTO_FREE char *resolved = exists && !opened.is_stream ? realpath(path, NULL) : NULL;

	if (resolved)
		path = resolved;
	if (is_stdout)
		opened.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (opened.is_stream)
		opened.fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	else
		opened.fd = create_beside(&opened, path, mode);
	if (opened.fd < 0) {
		struct error *error = error_errno("%s", path);

		free(opened.temporary);
		return error;
	}
	opened.path = xstrdup(is_stdout ? "stdout" : path);
	*file = opened;
	return NULL;
}

struct error *outfile_write(struct outfile *file, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(file->fd, (const char *)data + done, size - done);

		if (written < 0 && errno != EINTR)
			return error_errno("writing %s", file->path);
		done += written < 0 ? 0 : (size_t)written;
	}
	return NULL;
}

static int link_as(const struct outfile *file, const char *path)
{
	AUTO_FREE char *unnamed = xasprintf("/proc/self/fd/%d", file->fd);

	return linkat(AT_FDCWD, file->temporary ? file->temporary : unnamed, AT_FDCWD, path,
		      AT_SYMLINK_FOLLOW);
}

static int give_name(struct outfile *file)
{
	if (link_as(file, file->path) == 0)
		return 0;
	if (errno == EEXIST && !file->replace)
		return -1;
	if (!file->temporary) {
		AUTO_FREE char *name = temporary_name(file->path);

		if (link_as(file, name))
			return -1;
		file->temporary = TAKE(name);
	}
	return renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path,
			 file->replace ? 0 : RENAME_NOREPLACE);
}

struct error *outfile_publish(struct outfile *file)
{
	if (file->is_stream)
		return NULL;
	/* A network file system reports a full disk only when a descriptor is closed. */
	if (close(dup(file->fd)) || give_name(file))
		return error_errno("writing %s", file->path);
	return NULL;
}

void outfile_close(struct outfile *file)
{
	if (!file->path)
		return;
	close(file->fd);
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	*file = (struct outfile){ 0 };
}
