/* shmemanalyze diff */
#include "analyze/commands/command.h"

#include <unistd.h>

#include "analyze/db/load/supervisor.h"
#include "analyze/report/diff.h"

static const char usage[] =
	"Usage: shmemanalyze diff [options] INPUT...\n"
	"Say what two hangs share and where they differ: signature, culprit, hosts,\n"
	"stacks and builds. List more by signature, with the hosts that recur. Each job\n"
	"in each INPUT is one hang.\n";

struct diff_request {
	bool all;
	unsigned is_json;
};

static const char *const formats[] = { "text", "json", NULL };

PARSED_OPTION(set_format, struct diff_request, parse_choice(value, formats, &settings->is_json))
FLAG_OPTION(set_all, struct diff_request, all)

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", set_format, "text (the default) or json" },
	{ "all", 0, NULL, set_all, "cut no list short" },
	{ 0 },
};

static struct error *add_input(struct invocation *call, size_t position, struct db *hangs)
{
	CLEANUP(job_close_at) struct job *job = NULL;
	char *const *name = &call->arguments[position];

	TRY(command_load_job(call, name, 1, &job));
	supervisor_end(hangs_add(hangs, position, *name, job->db));
	if (job->incomplete)
		call->status = EXIT_FAILURE;
	return NULL;
}

static struct error *run(struct invocation *call)
{
	struct diff_request request = { 0 };

	command_parse(call, options, &request);
	if (!call->argument_count)
		command_bad_usage(call, "no INPUT was given");

	CLEANUP(db_close_at) struct db *hangs = hangs_create();
	CLEANUP(document_destroy_at) struct node *document = NULL;
	struct page page = { stdout, wants_color(STDOUT_FILENO), request.all };

	for (size_t i = 0; i < call->argument_count; i++) {
		struct error *error =
			error_wrap(add_input(call, i, hangs), "%s", call->arguments[i]);

		if (error) {
			error_print(error);
			call->status = EXIT_FAILURE;
		}
	}
	TRY(hangs_compare(hangs, &document));
	(request.is_json ? write_json : write_diff)(&page, document);
	return NULL;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare two hangs, or list many by signature",
	.usage = usage,
	.run = run,
};
