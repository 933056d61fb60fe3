/* What passes between the catcher, inside a process of the job, and the watcher.
 *
 * The catcher connects to the watcher's socket, sends one notice, and waits. The watcher either
 * closes the connection, and the signal then takes its course, or sends one byte first. That byte
 * has the thread run on as if the signal had not come yet; the watcher sends it again. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/ucontext.h>

/* Its value is a digit, which is a mask of signal groups, and then the abstract socket's name. */
#define WATCHER_VARIABLE "SHMEMCAP_WATCHER"

enum signal_group { ON_CRASH = 1, ON_TERMINATION = 2, ON_USR1 = 4 };

/* /proc shows which signals a process catches, but not whose handler does. Nothing sends this
 * signal, so the catcher catches it to show that the handler of SIGUSR1 is its own. */
enum { USR1_MARKER = SIGSTKFLT };

/* How long a termination signal is put off if the watcher fails to end the wait. */
enum { CATCHER_PATIENCE_S = 3 };

enum notice_kind {
	NOTICE_CRASH,	    /* the process is about to die of the signal */
	NOTICE_TERMINATION, /* SIGINT or SIGTERM, handled or not */
	NOTICE_REQUEST,	    /* SIGUSR1, which the program does not handle. It does not wait */
	NOTICE_FAILED_EXIT, /* exit() with a failure, in a process that has started threads */
	NOTICE_STATIC_EXEC, /* it is about to run a program that no library can be preloaded into */
};

struct notice {
	enum notice_kind kind;
	pid_t pid, tid; /* as the process sees them */
	bool can_run_on;
	siginfo_t info;
	gregset_t registers; /* as the signal found them */
};
