/* Starting the command, with all that it would have inherited without us. */
#pragma once

#include <signal.h>

#include "capture/run/preload.h"

enum { EXIT_CANNOT_START = 127 };

struct job_launch {
	char *const *words;
	sigset_t inherited_mask;
	struct sigaction inherited_on_child;
	pid_t child;
	int gate; /* the child execs the command when this closes, even if we have died */
};

/* Execs the command. */
void launch_in_place(char *const *words) __attribute__((noreturn));

/* Blocks all our signals, and starts a child that waits for the next call. If it cannot, it says
 * why and execs the command. */
struct job_launch launch_child(char *const *words, const struct preload *preload);
/* Has the child start the command. */
void launch_proceed(struct job_launch *launch, const struct preload *preload);
