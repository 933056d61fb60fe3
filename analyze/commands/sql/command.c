/* shmemanalyze sql */
#include "analyze/commands/command.h"

#include <string.h>
#include <unistd.h>

#include "analyze/commands/sql/raw_state.h"
#include "analyze/commands/sql/session.h"
#include "schema/base/text.h"

static const char help[] =
	"Usage: shmemanalyze sql [-e QUERY | -f FILE] [options] INPUT...\n"
	"Query the inputs with SQLite's SQL. With neither -e nor -f, it reads queries\n"
	"from stdin, with a prompt on a terminal. Start with .tables and .schema waves.\n"
	"\n"
	"  -e, --execute QUERY  run QUERY; may be repeated\n"
	"  -f, --file FILE      run the queries in FILE; may be repeated\n"
	"      --format FORMAT  table (the default), csv or json\n";

struct script {
	const char *path; /* NULL for -e */
	char *text;
};

struct sql_request {
	struct job_options options;
	const struct output_format *format;
	VEC(struct script) scripts;
};

static void request_deinit(struct sql_request *request)
{
	vec_each(script, &request->scripts)
		free(script->text);
	free(request->scripts.items);
	job_options_deinit(&request->options);
}

static void parse_options(int argc, char **argv, struct sql_request *request)
{
	enum { OPTION_FORMAT = OPTION_FIRST_FREE };
	static const struct option long_options[] = {
		{ "execute", required_argument, NULL, 'e' },
		{ "file", required_argument, NULL, 'f' },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		COMMON_LONG_OPTIONS,
	};
	const char *format = "table";

	for (int option; (option = getopt_long(argc, argv, "e:f:h", long_options, NULL)) != -1;) {
		if (option == 'e')
			vec_push(&request->scripts, { .text = xstrdup(optarg) });
		else if (option == 'f')
			vec_push(&request->scripts, { .path = optarg });
		else if (option == OPTION_FORMAT)
			format = optarg;
		else
			command_common_option(&sql_command, option, &request->options);
	}
	request->format = output_format_find(format);
	if (!request->format)
		command_bad_usage(&sql_command, "the formats are table, csv and json, not %s",
				  format);
	if (!request->scripts.count && !isatty(STDIN_FILENO) && optind < argc)
		vec_push(&request->scripts, { .path = "-" });
}

static struct error *read_scripts(struct sql_request *request)
{
	vec_each(script, &request->scripts)
		if (script->path)
			TRY(text_read_file(script->path, &script->text));
	return NULL;
}

static struct error *run_scripts(const struct sql_request *request, struct job *job)
{
	CLEANUP(session_deinit) struct session session = { job->db, .format = request->format };

	add_raw_state(job);
	if (!request->scripts.count)
		session_prompt(&session);
	vec_each(script, &request->scripts) {
		struct error *error = session_run(&session, script->text);

		if (script->path && strcmp(script->path, "-") != 0)
			error = error_wrap(error, "%s", script->path);
		TRY(error);
	}
	return NULL;
}

static int run(int argc, char **argv)
{
	CLEANUP(request_deinit) struct sql_request request = { .options.is_for_queries = true };
	CLEANUP(job_close_at) struct job *job = NULL;

	parse_options(argc, argv, &request);

	struct error *error = read_scripts(&request);

	if (!error)
		error = command_open_job(&sql_command, argc, argv, &request.options, &job);
	if (!error)
		error = run_scripts(&request, job);
	return command_exit_status(job, error);
}

const struct command sql_command = {
	.name = "sql",
	.summary = "query the tables",
	.help = help,
	.run = run,
};
