/* shmemanalyze report */
#include "analyze/commands/command.h"

#include <string.h>
#include <sys/stat.h>

#include "analyze/commands/output_file.h"
#include "analyze/db/load/supervisor.h"
#include "analyze/report/format.h"
#include "analyze/report/gather.h"
#include "schema/base/text.h"

static const char usage[] =
	"Usage: shmemanalyze [report] [options] INPUT...\n"
	"Say what holds a job up, and show its GPU and host stacks in groups.\n";

struct format {
	const char *name, *extension;
	page_writer *write;
	bool lists_processes, lists_workgroups;
};

static const struct format formats[] = {
	{ "text", ".txt", write_text, false, false },
	{ "markdown", ".md", write_markdown, false, false },
	{ "json", ".json", write_json, true, false },
	{ "dot", ".dot", write_dot, false, false },
	{ "html", ".html", write_html, true, true },
};

enum answer { ANSWER_OTHER, ANSWER_NO, ANSWER_YES, ANSWER_AUTO };

struct report_request {
	struct gather_options content;
	const struct format *format;
	const char *path;
	enum answer color;
	bool force, all;
};

static void request_deinit(struct report_request *request)
{
	sources_deinit(&request->content.sources);
}

static enum answer parse_answer(const char *text)
{
	static const struct {
		const char *word;
		enum answer answer;
	} answers[] = {
		{ "1", ANSWER_YES },	  { "yes", ANSWER_YES },  { "true", ANSWER_YES },
		{ "always", ANSWER_YES }, { "0", ANSWER_NO },	  { "no", ANSWER_NO },
		{ "false", ANSWER_NO },	  { "never", ANSWER_NO }, { "auto", ANSWER_AUTO },
	};

	for (size_t i = 0; text && i < COUNT_OF(answers); i++)
		if (strcasecmp(text, answers[i].word) == 0)
			return answers[i].answer;
	return ANSWER_OTHER;
}

static void read_environment(struct report_request *request)
{
	const char *cull = getenv("ROCSHMEM_DEADLOCK_CULL");

	if (cull && *cull && parse_answer(cull) != ANSWER_NO)
		request->content.cull = parse_answer(cull) == ANSWER_YES ? "" : cull;
	request->content.stats = parse_answer(getenv("ROCSHMEM_DEADLOCK_STATS")) == ANSWER_YES;
	request->color = parse_answer(getenv("ROCSHMEM_DEADLOCK_COLOR"));
}

static const struct format *format_for_path(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (strcasecmp(strrchr(path, '.') ?: "", formats[i].extension) == 0)
			return &formats[i];
	return &formats[0];
}

static struct error *set_format(void *request, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (strcasecmp(name, formats[i].name) == 0) {
			((struct report_request *)request)->format = &formats[i];
			return NULL;
		}
	}
	return error_new("the formats are text, markdown, json, dot and html, not %s", name);
}

static struct error *set_color(void *context, const char *when)
{
	struct report_request *request = context;

	request->color = when ? parse_answer(when) : ANSWER_YES;
	return request->color == ANSWER_OTHER ?
		       error_new("takes always, never or auto, not %s", when) :
		       NULL;
}

TEXT_OPTION(set_output, struct report_request, path)
FLAG_OPTION(set_force, struct report_request, force)
FLAG_OPTION(set_all, struct report_request, all)
FLAG_OPTION(set_stats, struct report_request, content.stats)
OPTION_SETTER(set_cull, struct report_request, content.cull, value ?: "")
OPTION_SETTER(set_no_color, struct report_request, color, ANSWER_NO)
PARSED_OPTION(add_source_folder, struct report_request,
	      sources_add_folder(&settings->content.sources, value))

static const struct option_spec options[] = {
	{ "format", 0, "FORMAT", set_format,
	  "text, markdown, json, dot or html; by default, as\nthe name given to -o ends, and otherwise text" },
	{ "output", 'o', "FILE", set_output, "write the report to FILE" },
	{ "force", 0, NULL, set_force, "replace FILE if it exists, unless it is an input" },
	{ "all", 0, NULL, set_all, "cut no list short, and fold no frames" },
	{ "source-dir", 0, "DIR", add_source_folder,
	  "show the culprit's source lines from DIR; may be\nrepeated. Only text looks for them unasked" },
	{ "cull", 0, "[LIST]", set_cull,
	  "hide groups at barriers outside rocSHMEM, or those\nwith a word of LIST (a,b,...) in a function or file" },
	{ "stats", 0, NULL, set_stats, "add rocSHMEM's call counters" },
	{ "check-lanes", 0, NULL, NULL, "accepted; lanes are always checked" },
	{ "color", 0, "[WHEN]", set_color, "always (if WHEN is left out), never or auto" },
	{ "no-color", 0, NULL, set_no_color, "the same as --color=never" },
	{ "monochrome", 0, NULL, set_no_color, "likewise" },
	{ 0 },
};

/* Any dump, core, log or database counts, since a folder may have made it an input. */
static bool is_an_input(const struct invocation *call, const char *output)
{
	CLEANUP(inputs_deinit) struct inputs held = { 0 };
	AUTO_FREE char *path = xstrdup(output);
	struct stat file;

	if (strcmp(path, "-") == 0 || stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	for (size_t i = 0; i < call->argument_count; i++)
		if (file_identity(call->arguments[i]) == file_identity(path))
			return true;
	vec_each(rules, &call->options.rule_files)
		if (file_identity(rules->path) == file_identity(path))
			return true;
	inputs_find(&path, 1, &held);
	return held.dumps.count || held.databases.count || text_ends_with(path, ".zst");
}

static struct error *write_report(const struct report_request *request, const struct node *document,
				  struct outfile *file)
{
	struct page page = { .color = request->color == ANSWER_YES ||
				      (request->color != ANSWER_NO && wants_color(file->fd)),
			     .all = request->all };
	AUTO_FREE char *text = page_text(page, request->format->write, document);

	TRY(outfile_write(file, text, strlen(text)));
	return outfile_publish(file);
}

static struct error *run(struct invocation *call)
{
	CLEANUP(request_deinit) struct report_request request = { .path = "-" };
	CLEANUP(outfile_close) struct outfile file = { 0 };
	CLEANUP(document_destroy_at) struct node *document = NULL;

	read_environment(&request);
	command_parse(call, options, &request);
	if (!request.format && is_named_like_an_archive(request.path))
		command_bad_usage(call, "a report is no archive; `shmemanalyze bundle` makes one");
	request.format = request.format ?: format_for_path(request.path);
	request.content.processes = request.format->lists_processes;
	request.content.workgroups = request.format->lists_workgroups;
	request.content.all_stacks = request.all || request.format->write == write_json;
	/* Only text reads source files unasked, since the other formats get sent on. */
	request.content.searches_sources = request.format->write == write_text;
	if (is_an_input(call, request.path))
		return error_new("%s is an input, and a report never replaces one", request.path);
	TRY(output_file_open(request.path, 0666, request.force, &file));
	TRY(command_load_job(call, call->arguments, call->argument_count, &call->job));
	supervisor_end(gather(call->job->db, &request.content, &document));
	return write_report(&request, document, &file);
}

const struct command report_command = {
	.name = "report",
	.summary = "say what holds the job up",
	.usage = usage,
	.run = run,
};
