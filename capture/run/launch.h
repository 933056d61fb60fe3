/* Starting the command, with all that it would have inherited without us. */
#pragma once

#include "capture/run/settings.h"
#include "capture/run/tracees.h"

enum { EXIT_CANNOT_START = 127 };

/* Ends with NULL once it is complete. It owns its words. */
struct command_line {
	VEC(char *) words;
};

void command_line_deinit(struct command_line *line);
/* As a shell would read it. */
char *command_line_text(char *const *words);
/* The path of the running shmemcap. */
char *own_path(void);

/* The launcher's line, with `shmemcap run ... --` before each rank's program. DUMP_LIST may be
 * NULL. */
MUST_CHECK struct error *launch_wrap_ranks(const struct run_settings *settings,
					   const char *dump_list, struct command_line *line);

/* Becomes the command. */
void launch_in_place(char *const *words) __attribute__((noreturn));
/* Starts the command as the root of TRACEES, and blocks all our signals. If it cannot be watched,
 * it says why and becomes the command. */
void launch_as_child(char *const *words, bool watch, struct tracees *tracees);

/* The command that takes over ROOT from this watcher. It watches only if it is given operands,
 * which it is unless this one has taken over too. */
struct command_line launch_successor(const struct run_settings *settings, pid_t root);
