/* shmemanalyze report */
#include "analyze/commands/command.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/commands/output_file.h"
#include "analyze/input/inputs.h"
#include "analyze/report/format.h"
#include "analyze/report/gather.h"
#include "schema/base/text.h"

static const char help[] =
	"Usage: shmemanalyze [report] [options] INPUT...\n"
	"Say what holds a job up, and show its waves and host threads in groups.\n"
	"\n"
	"      --format FORMAT  text, markdown, json, dot or html; by default, as the\n"
	"                       name given to -o ends, and otherwise text\n"
	"  -o, --output FILE    write the report to FILE\n"
	"      --force          replace FILE if it exists, unless it is an input\n"
	"      --all            cut no list short\n"
	"      --cull[=LIST]    hide groups at barriers outside rocSHMEM, or those with a\n"
	"                       function or file that contains a word of LIST (a,b,...)\n"
	"      --stats          add rocSHMEM's call counters\n"
	"      --check-lanes    accepted; lanes are always checked\n"
	"      --color[=WHEN]   always (if WHEN is left out), never, or auto (the default)\n"
	"      --no-color, --monochrome\n"
	"                       the same as --color=never\n";

struct format {
	const char *name, *extension;
	void (*write)(const struct page *page, const struct node *document);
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
	struct job_options options;
	struct gather_options content;
	const struct format *format;
	const char *path;
	enum answer color;
	bool force, all;
	struct node *document;
};

static void request_deinit(struct report_request *request)
{
	job_options_deinit(&request->options);
	document_destroy(request->document);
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

static const struct format *choose_format(const char *name, const char *path)
{
	const char *extension = strrchr(path, '.') ?: "";

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (name ? strcasecmp(name, formats[i].name) == 0 :
			   strcasecmp(extension, formats[i].extension) == 0)
			return &formats[i];
	if (name)
		command_bad_usage(&report_command,
				  "the formats are text, markdown, json, dot and html, not %s",
				  name);
	return &formats[0];
}

static enum answer parse_color(const char *when)
{
	enum answer answer = when ? parse_answer(when) : ANSWER_YES;

	if (answer == ANSWER_OTHER)
		command_bad_usage(&report_command, "--color takes always, never or auto, not %s",
				  when);
	return answer;
}

static void parse_options(int argc, char **argv, struct report_request *request)
{
	enum { FORMAT = OPTION_FIRST_FREE, FORCE, ALL, CULL, STATS, CHECK_LANES, COLOR, NO_COLOR };
	static const struct option long_options[] = {
		{ "format", required_argument, NULL, FORMAT },
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, FORCE },
		{ "all", no_argument, NULL, ALL },
		{ "cull", optional_argument, NULL, CULL },
		{ "stats", no_argument, NULL, STATS },
		{ "check-lanes", no_argument, NULL, CHECK_LANES },
		{ "color", optional_argument, NULL, COLOR },
		{ "no-color", no_argument, NULL, NO_COLOR },
		{ "monochrome", no_argument, NULL, NO_COLOR },
		COMMON_LONG_OPTIONS,
	};
	const char *format = NULL;

	for (int option; (option = getopt_long(argc, argv, "o:h", long_options, NULL)) != -1;) {
		if (option == FORMAT)
			format = optarg;
		else if (option == 'o')
			request->path = optarg;
		else if (option == FORCE)
			request->force = true;
		else if (option == ALL)
			request->all = true;
		else if (option == CULL)
			request->content.cull = optarg ?: "";
		else if (option == STATS)
			request->content.stats = true;
		else if (option == COLOR)
			request->color = parse_color(optarg);
		else if (option == NO_COLOR)
			request->color = ANSWER_NO;
		else if (option != CHECK_LANES)
			command_common_option(&report_command, option, &request->options);
	}
	request->format = choose_format(format, request->path);
	request->content.processes = request->format->lists_processes;
	request->content.workgroups = request->format->lists_workgroups;
}

static bool is_same_file(const struct stat *file, const char *path)
{
	struct stat other;

	return stat(path, &other) == 0 && other.st_dev == file->st_dev &&
	       other.st_ino == file->st_ino;
}

/* Any dump, core, log or database counts, since a folder may have made it an input. */
static bool is_an_input(const struct report_request *request, char *const *names, size_t count)
{
	CLEANUP(inputs_deinit) struct inputs held = { 0 };
	AUTO_FREE char *path = xstrdup(request->path);
	struct stat file;

	if (strcmp(path, "-") == 0 || stat(path, &file) || !S_ISREG(file.st_mode))
		return false;
	for (size_t i = 0; i < count; i++)
		if (is_same_file(&file, names[i]))
			return true;
	vec_each(rules, &request->options.rule_files)
		if (is_same_file(&file, *rules))
			return true;
	inputs_find(&path, 1, &held);
	return held.dumps.count || held.databases.count || text_ends_with(path, ".zst");
}

static struct error *open_output(const struct report_request *request, int argc, char **argv,
				 struct outfile *file)
{
	if (is_an_input(request, argv + optind, (size_t)(argc - optind)))
		return error_new("%s is an input, and a report never replaces one", request->path);
	return output_file_open(request->path, 0666, request->force, file);
}

static bool wants_color(enum answer asked, int fd)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");

	if (asked == ANSWER_YES || asked == ANSWER_NO)
		return asked == ANSWER_YES;
	return isatty(fd) && !(no_color && *no_color) &&
	       !(terminal && strcmp(terminal, "dumb") == 0);
}

static struct error *gather_document(struct db *db, void *context)
{
	struct report_request *request = context;

	document_destroy(TAKE(request->document));
	return gather(db, &request->content, &request->document);
}

static struct error *write_report(const struct report_request *request, struct outfile *file)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct page page = { .out = must_exist(open_memstream(&text, &size)),
			     .color = wants_color(request->color, file->fd),
			     .all = request->all };

	request->format->write(&page, request->document);
	if (fclose(page.out))
		return error_errno("laying out the report");
	TRY(outfile_write(file, text, size));
	return outfile_publish(file);
}

static int run(int argc, char **argv)
{
	CLEANUP(request_deinit)
	struct report_request request = {
		.options = { .gather = gather_document, .context = &request }, .path = "-"
	};
	CLEANUP(outfile_close) struct outfile file = { 0 };
	CLEANUP(job_close_at) struct job *job = NULL;

	read_environment(&request);
	parse_options(argc, argv, &request);

	struct error *error = open_output(&request, argc, argv, &file);

	if (!error)
		error = command_open_job(&report_command, argc, argv, &request.options, &job);
	if (!error)
		error = write_report(&request, &file);
	return command_exit_status(job, error);
}

const struct command report_command = {
	.name = "report",
	.summary = "say what holds the job up",
	.help = help,
	.run = run,
};
