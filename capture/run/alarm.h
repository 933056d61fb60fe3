/* How the watchers of a job's ranks act together on a stall. The rank that causes a hang often
 * waits for nothing, so its own watcher sees no stall, and no one rank's dump shows a hang.
 *
 * They share only a file system, so the alarm is a file among the dumps. The watcher that creates
 * it is the leader. Each watcher that sees it takes its dumps and adds their paths. The leader has
 * them analysed, may add an order to kill, and removes the file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "schema/base/alloc.h"

struct job_alarm {
	char *folder, *name;   /* NULL unless this watcher is a rank of a job */
	int64_t watcher_count; /* or UNKNOWN_RANK */
	uint64_t heard;	       /* the id of the last alarm */
};

struct alarm_contents {
	uint64_t id; /* 0 if there is no alarm */
	int64_t answer_count;
	VEC(char *) dumps;
	bool forbids_kill, orders_kill;
};

struct job_alarm job_alarm_open(const char *output_pattern);
void job_alarm_close(struct job_alarm *alarm);

/* True if this watcher is the leader, or the only watcher. */
bool job_alarm_raise(struct job_alarm *alarm);
/* Whether another watcher has raised it since the last call. */
bool job_alarm_is_new(struct job_alarm *alarm);
void job_alarm_answer(const struct job_alarm *alarm, char *const *dumps, size_t count);
/* Call this before the answer. */
void job_alarm_forbid_kill(const struct job_alarm *alarm);
void job_alarm_order_kill(const struct job_alarm *alarm);
void job_alarm_clear(const struct job_alarm *alarm);

struct alarm_contents job_alarm_read(const struct job_alarm *alarm);
void alarm_contents_deinit(struct alarm_contents *contents);
