/* --report: runs shmemanalyze on new dumps, while the watcher goes on with its work. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "capture/run/command_line.h"

struct reporter {
	pthread_mutex_t lock;	     /* of `waiting` */
	struct command_line waiting; /* the dumps that no report has covered */
	pid_t analyzer;		     /* or 0 */
	/* With --launcher, the ranks' watchers list their dumps in this file, for one report. */
	char *list_path;
	off_t list_size, list_taken;
	uint64_t next_look_ns;
};

#define REPORTER_EMPTY ((struct reporter){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* Leaves list_path NULL if the file cannot be made. The ranks then report one by one. */
void reporter_make_list(struct reporter *reporter, const char *output_pattern);
/* For any thread that holds the lock. LIST_PATH is another watcher's list, or NULL. */
void reporter_add(struct reporter *reporter, const char *list_path, const char *dump);
/* Starts a report if one is due. Returns when to call again, or UINT64_MAX. */
uint64_t reporter_poll(struct reporter *reporter);
/* Reports on all that is left, and waits for that. */
void reporter_finish(struct reporter *reporter);
