/* The catcher: a small library that `shmemcap run` puts into each process of the job, so that the
 * watcher hears of a fatal signal without tracing anything.
 *
 * Its handler stands in for a signal's default action. A handler of the program's own runs
 * directly, and if that restores the default and raises the signal again, as Open MPI's and
 * Python's do, ours is back in place. The program sees only the actions that it set.
 *
 * This half calls no library and needs no relocation, so it also works when it is copied into a
 * static program. interpose.c is the half that needs the dynamic loader. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { SIGNAL_STACK_SIZE = 256 << 10 };

/* The address of abort(), or 0 in a static program. */
extern uintptr_t abort_address;

/* Does nothing unless the environment names a watcher. Returns whether crashes are watched. */
bool catcher_start(char **environment);
/* Call this whenever the program has changed the signal's action. */
void catcher_watch(int signal);
/* Turns what the kernel holds into what the program set. Call it before catcher_watch(). */
void catcher_hide(int signal, struct sigaction *action);
/* Call this before an exec. */
void catcher_announce_exec(const char *path);

/* Call this as the process begins to exit with a failure. */
void catcher_announce_failure(void);

/* A thread whose stack has overflowed needs another for the handler. NULL if memory is short. */
void *signal_stack_create(void);
/* For the calling thread, unless it has one. */
void signal_stack_use(void *stack);
void signal_stack_destroy(void *stack);

#pragma GCC visibility pop
