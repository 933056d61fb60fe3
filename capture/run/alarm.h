/* Tells the watchers of a job's other ranks about a stall. The rank that causes a hang often sits
 * on the host with idle queues, so its own watcher sees nothing. They share only a file system, so
 * the alarm is a file among the dumps that grows by a byte each time. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct job_alarm {
	char *folder, *name; /* NULL unless this watcher is a rank of a job */
	off_t heard;
};

struct job_alarm job_alarm_open(const char *output_pattern);
void job_alarm_raise(const struct job_alarm *alarm);
/* Whether any watcher has raised it since the last call. */
bool job_alarm_has_rung(struct job_alarm *alarm);
/* Removes its file, once every rank has had time to hear. */
void job_alarm_clear(const struct job_alarm *alarm);
void job_alarm_close(struct job_alarm *alarm);
