/* What the commands share. analyze/db/load/command.c is a short example of one. */
#pragma once

#include "analyze/db/load/job.h"

struct command {
	const char *name;
	const char *summary; /* a line for the program's help */
	const char *help;    /* its usage, and its own options */
	/* ARGV[0] is the program's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command load_command, report_command, sql_command;

/* For what getopt_long() returned, if it is not the command's own. Exits after -h, and on a bad
 * option. */
void command_common_option(const struct command *command, int option, struct job_options *options);
/* Prints the message and a pointer to --help, and exits with EXIT_USAGE. */
void command_bad_usage(const struct command *command, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));
/* Loads the arguments that getopt_long() left, with warnings on stderr. */
MUST_CHECK struct error *command_open_job(const struct command *command, int argc, char **argv,
					  const struct job_options *options, struct job **job);
/* Prints ERROR, or else any failure of the database or of stdout. JOB may be NULL. */
int command_exit_status(struct job *job, struct error *error);
