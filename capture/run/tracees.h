/* The processes and threads under watch. A signal stays with its thread until we pass it on, so
 * the kernel still delivers it if we are killed. */
#pragma once

#include <signal.h>

#include "capture/run/stall.h"
#include "capture/target/tracer.h"

/* In rising order of importance. */
enum trigger {
	TRIGGER_NONE,
	TRIGGER_REQUEST,
	TRIGGER_AFTER,
	TRIGGER_STALL,
	TRIGGER_TERMINATION,
	TRIGGER_CRASH,
	TRIGGER_COUNT,
};

struct cause {
	enum trigger trigger;
	int signal; /* or 0 */
	pid_t tid;  /* the thread that is about to take it, or 0 */
};

struct watched_thread {
	pid_t tid;
	struct watched_process *process;
	int stop_status; /* of the ptrace stop that we have left it in, or 0 */
	bool is_kept;	 /* there until tracees_deliver_kept() */
	bool is_group_stopped;
};

struct watched_process {
	struct tracer tracer;
	struct tracees *tracees;
	pid_t pid;
	VEC(struct watched_thread *) threads; /* empty once it has gone or been let go */
	unsigned freeze_count;
	bool is_leaving;

	struct cause cause; /* of the dump that is due */
	uint64_t quiet_until_ns;
	unsigned dump_count;
	bool has_crashed;
	struct stall_watch stall;
};

enum signal_fate { SIGNAL_DELIVER, SIGNAL_KEEP, SIGNAL_DISCARD };

struct tracees {
	/* It must not call the functions below. */
	enum signal_fate (*on_signal)(struct tracees *tracees, struct watched_thread *thread,
				      const siginfo_t *info);
	pid_t root;	 /* our child, whether or not it is traced */
	pid_t bystander; /* a child whose events are another's to collect */
	bool root_has_exited;
	int exit_status; /* the root's, as a shell gives it */
	VEC(struct watched_process *) processes;
	void *threads; /* a tsearch tree, by tid */
};

/* Watches PID and all that it starts from now on. */
MUST_CHECK struct error *tracees_seize(struct tracees *tracees, pid_t pid);
/* Watches the root and its descendants, which are already running. */
void tracees_adopt(struct tracees *tracees);
/* Deals with the events that are waiting. True if there may be more. */
bool tracees_poll(struct tracees *tracees);
void tracees_deliver_kept(struct tracees *tracees);
/* Frees the processes that have gone. Pointers to a process last until this is called. */
void tracees_sweep(struct tracees *tracees);
/* The process to which a thread belongs, or NULL. */
struct watched_process *tracees_find(const struct tracees *tracees, pid_t tid);
/* Whether job control has stopped the root. */
bool tracees_root_is_stopped(const struct tracees *tracees);
void tracees_deinit(struct tracees *tracees);

/* These nest. */
void process_freeze(struct watched_process *process);
void process_thaw(struct watched_process *process);
/* Stops watching it. With LEAVE_STOPPED, its signals wait until it is continued. */
void process_release(struct watched_process *process, bool leave_stopped);
