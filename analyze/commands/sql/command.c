/* shmemanalyze sql */
#include "analyze/commands/command.h"

#include <string.h>
#include <unistd.h>

#include "analyze/commands/sql/raw_state.h"
#include "analyze/commands/sql/session.h"
#include "analyze/db/looks.h"
#include "schema/base/text.h"

static const char usage[] =
	"Usage: shmemanalyze sql [-e QUERY | -f FILE] [options] INPUT...\n"
	"Query the inputs with SQLite's SQL. With neither -e nor -f, it reads queries\n"
	"from stdin, with a prompt on a terminal. Start with .tables and .schema waves.\n";

struct script {
	const char *path; /* NULL for -e */
	char *text;
};

struct sql_request {
	const struct output_format *format;
	VEC(struct script) scripts;
};

static void request_deinit(struct sql_request *request)
{
	vec_each(script, &request->scripts)
		free(script->text);
	free(request->scripts.items);
}

LIST_OPTION(add_query, struct sql_request, scripts, { .text = xstrdup(value) })
LIST_OPTION(add_file, struct sql_request, scripts, { .path = value })

static struct error *set_format(void *context, const char *name)
{
	struct sql_request *request = context;

	request->format = output_format_find(name);
	return request->format ? NULL :
				 error_new("the formats are table, csv and json, not %s", name);
}

static const struct option_spec options[] = {
	{ "execute", 'e', "QUERY", add_query, "run QUERY; may be repeated" },
	{ "file", 'f', "FILE", add_file, "run the queries in FILE; may be repeated" },
	{ "format", 0, "FORMAT", set_format, "table (the default), csv or json" },
	{ 0 },
};

static struct error *run_scripts(const struct sql_request *request, struct job *job)
{
	CLEANUP(session_deinit) struct session session = { job->db, .format = request->format };

	add_raw_state(job);
	hide_earlier_looks(job->db);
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

static struct error *run(struct invocation *call)
{
	CLEANUP(request_deinit)
	struct sql_request request = { .format = output_format_find("table") };

	command_parse(call, options, &request);
	for (size_t i = 0; i < call->argument_count && !request.scripts.count; i++)
		if (strcmp(call->arguments[i], "-") == 0)
			command_bad_usage(call,
					  "stdin is an INPUT, so give the query with -e or -f");
	if (!request.scripts.count && !isatty(STDIN_FILENO) && call->argument_count)
		vec_push(&request.scripts, { .path = "-" });
	vec_each(script, &request.scripts)
		if (script->path)
			TRY(text_read_file(script->path, &script->text));
	call->options.is_for_queries = true;
	TRY(command_open_job(call));
	return run_scripts(&request, call->job);
}

const struct command sql_command = {
	.name = "sql",
	.summary = "query the tables",
	.usage = usage,
	.run = run,
};
