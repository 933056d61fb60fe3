#include "analyze/commands/command.h"

#include <errno.h>
#include <stdarg.h>

static const char common_help[] =
	"      --rules FILE     add a site's own hint rules, written as SQL\n"
	"      --sysroot DIR    look for the job's binaries under DIR\n"
	"      --debug-dir DIR  look for separate debug files in DIR; may be repeated\n"
	"      --debuginfod     ask the servers in DEBUGINFOD_URLS for debug files\n"
	"  -h, --help           show this help\n"
	"\n"
	"An INPUT is a dump, a plain or compressed core, a log from `shmemcap --stdout`,\n"
	"a database from `shmemanalyze load`, or a folder of them.\n";

__attribute__((noreturn)) static void suggest_help(const struct command *command)
{
	fprintf(stderr, "Try '%s %s --help'.\n", program_invocation_short_name, command->name);
	exit(EXIT_USAGE);
}

void command_common_option(const struct command *command, int option, struct job_options *options)
{
	if (option == 'h') {
		printf("%s%s", command->help, common_help);
		exit(command_exit_status(NULL, NULL));
	}
	if (!job_options_take(options, option, optarg))
		suggest_help(command);
}

void command_bad_usage(const struct command *command, const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	error_print(error_new("%s", message));
	suggest_help(command);
}

struct error *command_open_job(const struct command *command, int argc, char **argv,
			       const struct job_options *options, struct job **job)
{
	if (optind >= argc)
		command_bad_usage(command, "no INPUT was given");
	return job_open(argv + optind, (size_t)(argc - optind), options, error_print, job);
}

int command_exit_status(struct job *job, struct error *error)
{
	if (!error && job)
		error = error_wrap(db_check(job->db), "reading the database");
	if ((fflush(stdout) || ferror(stdout)) && !error)
		error = error_errno("writing stdout");
	if (!error)
		return job && job->incomplete ? EXIT_FAILURE : EXIT_SUCCESS;
	error_print(error);
	return EXIT_FAILURE;
}
