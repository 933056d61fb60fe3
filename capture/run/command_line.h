/* Builds the command lines that start another `shmemcap run`. */
#pragma once

#include "capture/run/settings.h"

/* Ends with NULL once it is complete. It owns its words. */
struct command_line {
	VEC(char *) words;
};

void command_line_deinit(struct command_line *line);
/* As a shell would read it. */
char *command_line_text(char *const *words);

/* The launcher's line, with `shmemcap run ... --` before each rank's program. DUMP_LIST may be
 * NULL. */
MUST_CHECK struct error *command_line_wrap_ranks(const struct run_settings *settings,
						 const char *dump_list, struct command_line *line);
/* What the watcher execs after a capture times out, to adopt ROOT. The second time it has no
 * operands, which means: stop watching, and only pass signals on. */
struct command_line command_line_of_successor(const struct run_settings *settings, pid_t root);
