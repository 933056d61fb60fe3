#include "capture/run/alarm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/run/output.h"
#include "capture/snapshot/destination.h"
#include "schema/base/map.h"

/* The file is a list of NUL-terminated strings, each of which starts with one of these. */
enum alarm_record {
	RECORD_ID = 'I',
	RECORD_DUMP = 'D',
	RECORD_ANSWERED = 'A',
	RECORD_SPARE = 'S',
	RECORD_KILL = 'K',
};

struct job_alarm job_alarm_open(const char *output_pattern)
{
	struct identity self = { .rank = UNKNOWN_RANK };
	struct job_alarm alarm = { .watcher_count = 1 };

	error_destroy(identity_read(getpid(), &self));
	if (self.rank == UNKNOWN_RANK || self.rank_count == 1 || !*self.job)
		return alarm;
	alarm.folder = output_job_folder(output_pattern, &self);
	alarm.name = xasprintf(".shmemcap-stall-%" PRIx64, hash_string(0, self.job));
	alarm.watcher_count = self.rank_count;
	job_alarm_is_new(&alarm);
	return alarm;
}

void job_alarm_close(struct job_alarm *alarm)
{
	free(alarm->folder);
	free(alarm->name);
}

/* Opening the folder makes an NFS client drop its cached "no such file". */
static int open_file(const struct job_alarm *alarm, int flags)
{
	if (!alarm->folder)
		return -1;

	AUTO_CLOSE int folder = open(alarm->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int file = openat(folder, alarm->name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
			  DUMP_FILE_MODE);
	struct stat status;

	if (file < 0 || (fstat(file, &status) == 0 && status.st_uid == geteuid()))
		return file;
	close(file);
	errno = EPERM;
	return -1;
}

/* Appends from two hosts can collide on NFS, unless they hold a lock. */
static int open_to_append(const struct job_alarm *alarm, int flags)
{
	int file = open_file(alarm, O_WRONLY | O_APPEND | flags);

	if (file >= 0)
		fcntl(file, F_SETLKW, &(struct flock){ .l_type = F_WRLCK });
	return file;
}

static void append(int file, enum alarm_record kind, const char *text)
{
	if (file >= 0)
		dprintf(file, "%c%s%c", kind, text, '\0');
}

struct alarm_contents job_alarm_read(const struct job_alarm *alarm)
{
	int fd = open_file(alarm, O_RDONLY);
	AUTO_FCLOSE FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct alarm_contents contents = { 0 };
	AUTO_FREE char *record = NULL;
	size_t capacity = 0;

	while (file && getdelim(&record, &capacity, '\0', file) > 0 && !feof(file)) {
		if (*record == RECORD_ID)
			contents.id = strtoull(record + 1, NULL, 10);
		if (*record == RECORD_DUMP)
			vec_push(&contents.dumps, xstrdup(record + 1));
		contents.answer_count += *record == RECORD_ANSWERED;
		contents.forbids_kill |= *record == RECORD_SPARE;
		contents.orders_kill |= *record == RECORD_KILL;
	}
	return contents;
}

void alarm_contents_deinit(struct alarm_contents *contents)
{
	vec_free_all(&contents->dumps);
}

bool job_alarm_is_new(struct job_alarm *alarm)
{
	CLEANUP(alarm_contents_deinit) struct alarm_contents contents = job_alarm_read(alarm);

	if (!contents.id || contents.id == alarm->heard)
		return false;
	alarm->heard = contents.id;
	return true;
}

bool job_alarm_raise(struct job_alarm *alarm)
{
	CLEANUP(alarm_contents_deinit) struct alarm_contents before = job_alarm_read(alarm);

	if (!alarm->folder)
		return true;
	/* An earlier leader died before it could remove the file. */
	if (before.id && before.id == alarm->heard)
		job_alarm_clear(alarm);
	error_destroy(destination_prepare(&(struct destination){ .folder = alarm->folder }));

	AUTO_CLOSE int file = open_to_append(alarm, O_CREAT | O_EXCL);

	if (file < 0 && errno == EEXIST)
		return false;
	if (file < 0)
		error_print(error_errno("cannot tell the other ranks of the stall, in %s",
					alarm->folder));
	alarm->heard = occasion_new("").capture_id;

	AUTO_FREE char *id = xasprintf("%" PRIu64, alarm->heard);

	append(file, RECORD_ID, id);
	return true;
}

void job_alarm_answer(const struct job_alarm *alarm, char *const *dumps, size_t count)
{
	AUTO_CLOSE int file = open_to_append(alarm, 0);

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *path = realpath(dumps[i], NULL);

		append(file, RECORD_DUMP, path ?: dumps[i]);
	}
	append(file, RECORD_ANSWERED, "");
}

void job_alarm_forbid_kill(const struct job_alarm *alarm)
{
	AUTO_CLOSE int file = open_to_append(alarm, 0);

	append(file, RECORD_SPARE, "");
}

void job_alarm_order_kill(const struct job_alarm *alarm)
{
	AUTO_CLOSE int file = open_to_append(alarm, 0);

	append(file, RECORD_KILL, "");
}

void job_alarm_clear(const struct job_alarm *alarm)
{
	AUTO_FREE char *path =
		alarm->folder ? xasprintf("%s/%s", alarm->folder, alarm->name) : NULL;

	if (path)
		unlink(path);
}
