/* What the commands share. load_command.c is a short example of one. */
#pragma once

#include "analyze/db/load/job.h"

/* One run of a command. main() makes it, and turns it into the exit status. */
struct invocation {
	const struct command *command;
	/* The command line. After command_parse(), only its operands. */
	char **arguments;
	size_t argument_count;
	struct option_parser parser;
	struct job_options options;
	struct job *job; /* once it is open */
	int status;	 /* the exit status, unless something fails */
};

struct command {
	const char *name;
	const char *summary; /* a line for the program's help */
	const char *usage;   /* what its own help says before the options */
	struct error *(*run)(struct invocation *call);
};

extern const struct command bundle_command, diff_command, load_command, report_command, sql_command;

/* Parses the options in any tables that the command has added to the parser, those in SPECS (into
 * SETTINGS), and those that all commands share. Exits after --help, and on bad usage. */
void command_parse(struct invocation *call, const struct option_spec *specs, void *settings);
/* Prints the message and a pointer to --help, and exits with EXIT_USAGE. */
void command_bad_usage(const struct invocation *call, const char *format, ...)
	__attribute__((noreturn, format(printf, 2, 3)));

/* Loads the operands as the call's job, with warnings on stderr. See supervisor.h: the command
 * goes on in another process. */
MUST_CHECK struct error *command_open_job(struct invocation *call);
/* Loads the named inputs. On success the limits on time and memory stay in force, so that they
 * cover the caller's queries, until it calls supervisor_end(). */
MUST_CHECK struct error *command_load_job(struct invocation *call, char *const *names, size_t count,
					  struct job **job);

/* Ends CALL. Prints ERROR, or else any failure of the database or of stdout. */
int command_exit_status(struct invocation *call, struct error *error);
