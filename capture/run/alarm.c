#include "capture/run/alarm.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/run/output.h"
#include "capture/snapshot/destination.h"
#include "schema/base/map.h"

struct job_alarm job_alarm_open(const char *output_pattern)
{
	struct identity self = { .rank = UNKNOWN_RANK };
	struct job_alarm alarm = { 0 };

	error_destroy(identity_read(getpid(), &self));
	if (self.rank == UNKNOWN_RANK || self.rank_count == 1 || !*self.job)
		return alarm;
	alarm.folder = output_job_folder(output_pattern, &self);
	alarm.name = xasprintf(".shmemcap-stall-%" PRIx64, hash_string(0, self.job));
	job_alarm_has_rung(&alarm);
	return alarm;
}

/* To open the folder makes an NFS client look again for a file that it knows as missing. */
static int open_file(const struct job_alarm *alarm, int flags)
{
	AUTO_CLOSE int folder = open(alarm->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return openat(folder, alarm->name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		      DUMP_FILE_MODE);
}

void job_alarm_raise(const struct job_alarm *alarm)
{
	if (!alarm->folder)
		return;
	error_destroy(destination_prepare(&(struct destination){ .folder = alarm->folder }));

	AUTO_CLOSE int file = open_file(alarm, O_WRONLY | O_CREAT | O_APPEND);

	if (file < 0 || write(file, "\n", 1) != 1)
		error_print(error_errno("cannot tell the other ranks of the stall, in %s",
					alarm->folder));
}

bool job_alarm_has_rung(struct job_alarm *alarm)
{
	AUTO_CLOSE int file = alarm->folder ? open_file(alarm, O_RDONLY) : -1;
	off_t before = alarm->heard;
	struct stat status;

	alarm->heard = file >= 0 && fstat(file, &status) == 0 && status.st_uid == geteuid() ?
			       status.st_size :
			       0;
	return alarm->heard > before;
}

void job_alarm_clear(const struct job_alarm *alarm)
{
	AUTO_FREE char *path = alarm->heard ? xasprintf("%s/%s", alarm->folder, alarm->name) : NULL;

	if (path)
		unlink(path);
}

void job_alarm_close(struct job_alarm *alarm)
{
	free(alarm->folder);
	free(alarm->name);
}
