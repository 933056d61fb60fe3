#include "capture/snapshot/destination.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/temporary.h"
#include "schema/base/text.h"
#include "schema/dump/log_writer.h"
#include "schema/dump/writer.h"
#include "schema/host/proc.h"

enum { LOG_READ_BYTES = 1 << 16, NAME_ATTEMPTS = 100000 };

struct error *destination_explain(struct error *error)
{
	const char *remedy = NULL;

	if (!error)
		return NULL;
	if (error->code == ENOSPC || error->code == EDQUOT || error->code == EFBIG)
		remedy = "free some space, choose another place with -o, or a lower --memory";
	else if (error->code == EEXIST)
		remedy = "choose another name with -o, or replace it with --force";
	else if (error->code == EROFS || error->code == EACCES || error->code == ENOENT)
		remedy = "choose another place with -o";
	if (remedy) {
		AUTO_FREE char *cause = error->message;

		error->message = xasprintf("%s; %s", cause, remedy);
	}
	return error;
}

static const char *folder_of(const struct destination *destination)
{
	return destination->folder ? destination->folder : temporary_folder();
}

/* A folder that is missing will be made in the nearest one above it, if MAY_MAKE. */
static struct error *check_folder(const char *folder, bool may_make)
{
	AUTO_FREE char *inside = xasprintf("%s/.", folder);
	AUTO_FREE char *above = folder_above(folder, strlen(folder) - 1);

	if (access(inside, W_OK) == 0)
		return NULL;
	if (errno == ENOENT && may_make && strcmp(above, folder) != 0)
		return check_folder(above, true);
	return destination_explain(error_errno("writing in %s", folder));
}

char *folder_above(const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);

	return slash ? xasprintf("%.*s", (int)(slash + 1 - path), path) : xstrdup(".");
}

struct error *destination_check(const struct destination *destination)
{
	const char *file = destination->file;
	struct stat status;

	if (!file)
		return check_folder(folder_of(destination), destination->folder);

	AUTO_FREE char *folder = folder_above(file, strlen(file));
	bool exists = stat(file, &status) == 0;

	if (strcmp(file, "-") == 0 || (exists && !S_ISREG(status.st_mode)))
		return NULL;
	errno = EEXIST;
	return exists && !destination->replace ? destination_explain(error_errno("%s", file)) :
						 check_folder(folder, false);
}

/* Other hosts may be making the same folders. */
struct error *destination_prepare(const struct destination *destination)
{
	const char *folder = destination->folder;
	struct stat status;

	for (size_t length = 1; folder && length <= strlen(folder); length++) {
		if (folder[length] && folder[length] != '/')
			continue;

		AUTO_FREE char *path = xasprintf("%.*s", (int)length, folder);

		if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
			return error_new("%s is not a folder, and these dumps need one", path);
		if (access(path, F_OK) && mkdir(path, 0777) && errno != EEXIST)
			return destination_explain(error_errno("making the folder %s", path));
	}
	return NULL;
}

static char *path_in(const char *folder, const char *name)
{
	return xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

/* Yama sends many users to sudo, and they must be able to read the dumps of their own jobs. */
static struct error *give_to_sudo_user(pid_t pid, const struct outfile *file)
{
	struct proc_status target;
	uid_t user = invoking_user();

	if (user != getuid() && proc_read_status(pid, &target) && target.real_uid == user &&
	    fchown(file->fd, user, (gid_t)-1) && errno != EPERM)
		return destination_explain(error_errno("giving %s to its user", file->path));
	return NULL;
}

/* The PE, and so the name, is known only at the end. */
struct error *destination_open(const struct destination *destination,
			       const struct identity *identity, struct outfile *file)
{
	AUTO_FREE char *name = xasprintf("dump-of-%d", identity->pid);
	AUTO_FREE char *path = destination->file ? xstrdup(destination->file) :
						   path_in(folder_of(destination), name);

	TRY(destination_check(destination));
	TRY(destination_explain(outfile_open(path, DUMP_FILE_MODE, destination->replace, file)));
	return file->is_stream ? NULL : give_to_sudo_user(identity->pid, file);
}

static void rename_outfile(struct outfile *file, char *path)
{
	free(file->path);
	file->path = path;
}

struct error *destination_publish_numbered(struct outfile *file, unsigned first,
					   char *(*path_for)(const void *context, unsigned number),
					   const void *context)
{
	for (unsigned number = first;; number++) {
		rename_outfile(file, path_for(context, number));

		struct error *error = outfile_publish(file);

		if (!error || error->code != EEXIST || number - first == NAME_ATTEMPTS)
			return destination_explain(error);
		error_destroy(error);
	}
}

struct dump_in_folder {
	const char *folder;
	const struct snapshot_summary *summary;
};

static char *usual_path(const void *context, unsigned sample)
{
	const struct dump_in_folder *dump = context;
	AUTO_FREE char *name = snapshot_file_name(dump->summary, sample);

	return path_in(dump->folder, name);
}

static struct error *send_to_log(const struct outfile *dump)
{
	CLEANUP(outfile_close) struct outfile out = { 0 };

	TRY(outfile_open("-", 0, false, &out));

	struct file_sink lines = file_sink_over(&out);
	CLEANUP(log_writer_destroy_at)
	struct log_writer *writer = log_writer_create(&lines.sink, basename(dump->path));
	struct sink *sink = log_writer_sink(writer);
	AUTO_FREE void *buffer = xmalloc(LOG_READ_BYTES);
	ssize_t got;

	for (off_t offset = 0; (got = pread(dump->fd, buffer, LOG_READ_BYTES, offset)) > 0;
	     offset += got)
		TRY(sink->write(sink, buffer, (size_t)got));
	return got < 0 ? error_errno("reading back %s", dump->path) : log_writer_finish(writer);
}

struct error *destination_publish(const struct destination *destination,
				  const struct snapshot_summary *summary, unsigned sample,
				  struct outfile *file)
{
	const struct dump_in_folder dump = { destination->folder, summary };

	if (destination->file)
		TRY(destination_explain(outfile_publish(file)));
	else if (destination->folder)
		TRY(destination_publish_numbered(file, sample, usual_path, &dump));
	else
		rename_outfile(file, snapshot_file_name(summary, sample));
	return destination->to_log ? send_to_log(file) : NULL;
}
