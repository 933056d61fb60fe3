#include "analyze/commands/command.h"

#include <errno.h>
#include <stdarg.h>
#include <unistd.h>

#include "analyze/db/load/supervisor.h"
#include "analyze/input/archives.h"

static struct error *print_help(void *context, __attribute__((unused)) const char *value)
{
	struct invocation *call = context;

	puts(call->command->usage);
	vec_each(table, &call->parser.tables)
		options_print_help(table->specs, stdout);
	puts("\nAn INPUT is a dump, a plain or compressed core, a log from `shmemcap --stdout`,\n"
	     "a database from `shmemanalyze load`, or a folder, bundle, zip, tar or gzip file\n"
	     "of them. - is stdin.");
	exit(command_exit_status(call, NULL));
}

void command_parse(struct invocation *call, const struct option_spec *specs, void *settings)
{
	static const struct option_spec help[] = {
		{ "help", 'h', NULL, print_help, "show this help" },
		{ 0 },
	};
	int first;

	options_add_table(&call->parser, specs, settings);
	options_add_table(&call->parser, job_option_specs, &call->options);
	options_add_table(&call->parser, help, call);

	struct error *error = options_parse_arguments(&call->parser, (int)call->argument_count,
						      call->arguments, false, &first);

	if (error)
		command_bad_usage(call, "%s", error->message);
	call->arguments += first;
	call->argument_count -= (size_t)first;
}

void command_bad_usage(const struct invocation *call, const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	error_print(error_new("%s", message));
	fprintf(stderr, "Try '%s %s --help'.\n", program_invocation_short_name,
		call->command->name);
	_exit(EXIT_USAGE);
}

struct error *command_load_job(struct invocation *call, char *const *names, size_t count,
			       struct job **job)
{
	CLEANUP(inputs_deinit) struct inputs inputs = { 0 };

	if (!count)
		command_bad_usage(call, "no INPUT was given");
	TRY(job_options_read_files(&call->options));
	inputs_find(names, count, &inputs);
	/* Unpack before loading, so that a member that crashes the loader is refused alone, not
	 * with its whole archive. */
	if (inputs_have_archives(&inputs)) {
		TRY(supervisor_begin(&inputs, &call->options));
		inputs_unpack(&inputs);
		supervisor_end(NULL);
	}
	TRY(supervisor_begin(&inputs, &call->options));

	struct error *error = job_open(&inputs, &call->options, supervisor_warn, job);

	if (error)
		supervisor_end(error->code == EBADMSG ? error : NULL);
	return error;
}

struct error *command_open_job(struct invocation *call)
{
	TRY(command_load_job(call, call->arguments, call->argument_count, &call->job));
	supervisor_end(NULL);
	return NULL;
}

int command_exit_status(struct invocation *call, struct error *error)
{
	if (!error && call->job)
		error = error_wrap(db_check(call->job->db), "reading the database");
	if ((fflush(stdout) || ferror(stdout)) && !error)
		error = error_errno("writing stdout");

	int status = error || (call->job && call->job->incomplete) ? EXIT_FAILURE : call->status;

	if (error)
		error_print(error);
	job_close(call->job);
	job_options_deinit(&call->options);
	options_deinit(&call->parser);
	return status;
}
