/* Passes the watcher's signals on to the command, except those that reach the command anyway.
 *
 * Nothing in a signal says whether it was sent to us alone or to our whole process group, cgroup
 * or terminal. So we keep an idle child, the witness, under ptrace. A signal that it gets too, or
 * that the command's catcher reports, is not passed on. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "schema/base/error.h"

/* How long a sender may take to get from one process of a job to the next. */
enum { GATHER_NS = 50000000 };

/* The copies of one signal from one sender within GATHER_NS. */
struct signal_tally {
	int signal;
	pid_t sender;
	bool has_value;
	union sigval value;
	unsigned received, at_witness, at_root;
	uint64_t due_ns;
};

struct relay {
	int fd; /* readable when a signal or a child's event has come */
	pid_t root, witness;
	int stop_signal; /* SIGTSTP or the like, to stop us once the command has stopped; or 0 */
	VEC(struct signal_tally) tallies;
};

/* Every signal must be blocked. ARGV is shmemcap's, which the witness erases in its copy. */
MUST_CHECK struct error *relay_open(struct relay *relay, pid_t root, char **argv);
void relay_close(struct relay *relay);

/* Collects what has come. RECEIVED gets the signals that were sent to us. */
void relay_collect(struct relay *relay, sigset_t *received);
void relay_note_at_root(struct relay *relay, const siginfo_t *info);
/* When there will next be something to do, or UINT64_MAX. */
uint64_t relay_next_due(const struct relay *relay);
/* The next signal that only we received, `received` times. False if none is due. */
bool relay_take_due(struct relay *relay, struct signal_tally *due);
/* The signals that have come and are still to be passed on. */
sigset_t relay_owed(const struct relay *relay);
void relay_forward(const struct relay *relay, const struct signal_tally *due);
/* If job control has stopped the command, stops us too, so that the shell sees its job stop. */
void relay_follow_stop(struct relay *relay);
