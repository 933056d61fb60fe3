/* Reading a process's files in /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "schema/base/error.h"

/* A descriptor, or -1 with errno set. */
int proc_open(pid_t pid, const char *name, int flags);
/* The whole file, with a terminator after it, or NULL with errno set. SIZE may be NULL. */
char *proc_read(pid_t pid, const char *name, size_t *size);
/* Where a link leads, or NULL. */
char *proc_link(pid_t pid, const char *name);
char *proc_descriptor_target(pid_t pid, int fd);

struct pids {
	VEC(pid_t) list;
};

/* The entries of a folder that are numbers: processes, threads or descriptors. */
struct pids proc_numbers_in(const char *folder);
struct pids proc_threads(pid_t pid);
bool pids_hold(const struct pids *pids, pid_t pid);
void pids_deinit(struct pids *pids);

/* PID, or another thread if the main one has exited and so lost its memory and files. 0 if none. */
pid_t proc_live_thread(pid_t pid);

struct proc_status {
	char state; /* as ps shows it */
	pid_t pid;  /* of the process, if a thread was asked about */
	pid_t inner_pid, inner_tid, parent_pid, tracer_tid;
	uid_t real_uid, effective_uid;
	uint64_t capabilities;
	uint64_t blocked, ignored, caught, pending; /* signal N is bit N - 1 */
	bool has_seccomp_filter;
};

/* False if there is no such thread. */
bool proc_read_status(pid_t tid, struct proc_status *status);
bool proc_has_exited(pid_t tid);
bool proc_descends_from(pid_t pid, pid_t ancestor);

struct proc_stat {
	pid_t parent_pid;
	uint64_t start_ticks; /* since boot */
	uint64_t arguments_start, environment_end;
	uint64_t cpu_ms, reaped_cpu_ms; /* of all its threads, and of the children that it reaped */
};

bool proc_read_stat(pid_t pid, struct proc_stat *stat);

/* What the kernel has counted for one thread since it began. */
struct proc_counters {
	bool is_runnable;
	uint64_t cpu_ms, voluntary_switches, involuntary_switches;
	int64_t bytes_read; /* negative if the kernel does not count them */
};

bool proc_read_counters(pid_t pid, pid_t tid, struct proc_counters *counters);
/* How long ago it started; 0 if it has gone. */
uint64_t proc_age_ns(pid_t pid);

/* The last part of the executable's path, or else the main thread's name. Never NULL. */
char *proc_program(pid_t pid);
/* The first descriptor whose target has this ending, or -1. */
int proc_find_descriptor(pid_t pid, const char *ending);

struct proc_call {
	int64_t number; /* negative if the thread is blocked outside any call */
	uint64_t arguments[6], stack_pointer, pc;
};

/* False if the thread is running, or has gone. */
bool proc_read_call(pid_t tid, struct proc_call *call);

/* How readily the OOM killer picks the calling process, from 0 (as usual) to 1000 (first). */
void proc_set_oom_score(int score);

/* The error for a process that is not there. Its code is ESRCH. */
struct error *proc_gone(void);
