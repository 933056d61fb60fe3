#include "capture/command/capture_command.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/job/job.h"
#include "capture/job/select.h"
#include "capture/snapshot/analyzer.h"
#include "schema/base/text.h"

#define DEFAULT_FILE "dump.zst"
#define DEFAULT_FOLDER "dumps"
#define SAMPLE_INTERVAL_NS UINT64_C(2000000000)

enum { SAMPLE_LIMIT = 10000 };

struct capture_command {
	struct option_parser parser;
	struct capture_settings settings;
	struct selection selection;
	struct destination destination;
	struct capture_job job;
	const char *output;
	bool output_is_folder, has_interval, only_check, wants_report, wants_help, wants_version,
		failed;
	VEC(char *) advice_given;
	VEC(char *) dumps;
};

FLAG_OPTION(set_force, struct capture_command, destination.replace)
FLAG_OPTION(set_stdout, struct capture_command, destination.to_log)
FLAG_OPTION(set_report, struct capture_command, wants_report)
FLAG_OPTION(set_check, struct capture_command, only_check)
FLAG_OPTION(set_help, struct capture_command, wants_help)
FLAG_OPTION(set_version, struct capture_command, wants_version)
TEXT_OPTION(set_output, struct capture_command, output)
TEXT_OPTION(set_name, struct capture_command, selection.name)
TEXT_OPTION(set_job, struct capture_command, selection.job)

static struct error *set_directory(void *context, const char *value)
{
	struct capture_command *command = context;

	command->output_is_folder = true;
	return set_output(command, value);
}

static struct error *set_pattern(void *context, const char *value)
{
	struct capture_command *command = context;

	command->selection.pattern = value;
	return selection_check_pattern(value);
}

static struct error *parse_pid(const char *text, pid_t *pid)
{
	uint64_t number;

	if (!text_to_u64(text, &number) || !number || number > INT32_MAX)
		return error_new("'%s' is not a pid; to give a program's name, use --name", text);
	*pid = (pid_t)number;
	return NULL;
}

PARSED_OPTION(set_ancestor, struct capture_command, parse_pid(value, &settings->selection.ancestor))
PARSED_OPTION(set_samples, struct capture_command,
	      parse_count(value, SAMPLE_LIMIT, &settings->job.samples))

static struct error *set_interval(void *context, const char *value)
{
	struct capture_command *command = context;

	command->has_interval = true;
	return parse_duration(value, &command->job.interval_ns);
}

static const struct option_spec selection_options[] = {
	{ "name", 'n', "EXE", set_name, "those that run this program or Python script" },
	{ "match", 0, "REGEX", set_pattern, "those whose command line matches" },
	{ "job", 'j', "ID", set_job,
	  "those of a Slurm job or JOB.STEP, or another launcher's job" },
	{ "descendants", 0, "PID", set_ancestor, "those that this launcher started" },
	{ 0 },
};

static const struct option_spec output_options[] = {
	{ "output", 'o', "PATH", set_output,
	  "one pid's file (" DEFAULT_FILE "; - is stdout), or the folder (" DEFAULT_FOLDER ")" },
	{ "directory", 'd', "DIR", set_directory, "write into this folder, even for one pid" },
	{ "stdout", 0, NULL, set_stdout, "print the dumps as text that shmemanalyze reads" },
	{ "report", 0, NULL, set_report, "then print shmemanalyze's report on the dumps" },
	{ "force", 'f', NULL, set_force, "replace files that exist" },
	{ 0 },
};

static const struct option_spec other_options[] = {
	{ "samples", 0, "N", set_samples,
	  "write N dumps of one look each, not one dump of two looks" },
	{ "interval", 0, "DURATION", set_interval,
	  "the time between the looks (1 s), or between samples (2 s)" },
	{ "check", 0, NULL, set_check, "say whether a capture would work, and change nothing" },
	{ "help", 'h', NULL, set_help, "print this text" },
	{ "version", 0, NULL, set_version, "print the version" },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: shmemcap [options] PID...\n"
	     "       shmemcap [options] --name EXE\n"
	     "       shmemcap run [options] -- COMMAND...   (see shmemcap run --help)\n\n"
	     "Writes a small dump of each process's GPU waves and host threads, and lets it run on.\n"
	     "shmemanalyze reads the dumps.\n\n"
	     "  shmemcap 4711                                    writes " DEFAULT_FILE "\n"
	     "  shmemcap --name my_app -o hang/                  every rank on this host\n"
	     "  shmemcap --name my_app --report                  the same, and the verdict\n"
	     "  srun --overlap --jobid=ID --ntasks-per-node=1 shmemcap --name my_app -o hang/\n\n"
	     "Choosing among your own processes (they must meet every condition):");
	options_print_help(selection_options, stdout);
	puts("\nOutput:");
	options_print_help(output_options, stdout);
	puts("\nCapture:");
	options_print_help(capture_options, stdout);
	options_print_help(other_options, stdout);
	puts("\nThe exit status is 0 on success, 1 if any capture failed, and 2 for bad usage.");
}

static struct error *add_target(struct pids *targets, const char *text)
{
	struct proc_status status;
	pid_t pid = 0;

	TRY(parse_pid(text, &pid));
	/* A thread's id stands for its process. */
	if (proc_read_status(pid, &status))
		pid = status.pid;
	if (pid == getpid())
		return error_new("%d is shmemcap itself", pid);
	if (!pids_hold(targets, pid))
		vec_push(&targets->list, pid);
	return NULL;
}

static bool names_folder(const char *path)
{
	struct stat status;

	return text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static struct error *choose_destination(struct capture_command *command, int pid_count)
{
	struct destination *destination = &command->destination;
	const char *output = command->output;
	bool is_one_file = pid_count == 1 && command->job.samples <= 1 && !destination->to_log &&
			   !command->output_is_folder;

	if (command->wants_report &&
	    (command->only_check || destination->to_log || (output && strcmp(output, "-") == 0)))
		return error_new("--report needs dumps in files, so it cannot go with --check, "
				 "--stdout or -o -");
	if (output && strcmp(output, "-") == 0) {
		if (!is_one_file)
			return error_new("-o - takes one dump of one pid; for more, use --stdout");
		if (isatty(STDOUT_FILENO))
			return error_new("a dump is not text; send -o - to a file or a pipe");
		destination->file = output;
	} else if (is_one_file && !(output && names_folder(output))) {
		destination->file = output ? output : DEFAULT_FILE;
	} else if (output || !destination->to_log) {
		destination->folder = output ? output : DEFAULT_FOLDER;
	}
	return NULL;
}

static struct error *parse_command(struct capture_command *command, int argc, char **argv)
{
	int first;

	TRY(capture_settings_init(&command->settings));
	options_add_table(&command->parser, selection_options, command);
	options_add_table(&command->parser, output_options, command);
	options_add_table(&command->parser, capture_options, &command->settings);
	options_add_table(&command->parser, other_options, command);
	TRY(options_parse_arguments(&command->parser, argc, argv, false, &first));
	if (command->wants_help || command->wants_version)
		return NULL;
	if (selection_is_set(&command->selection) == (first < argc))
		return error_new("give either pids, or --name, --match, --job or --descendants");
	for (int i = first; i < argc; i++)
		TRY(add_target(&command->job.targets, argv[i]));
	return choose_destination(command, argc - first);
}

static void advise_once(struct capture_command *command, const char *advice)
{
	vec_each(given, &command->advice_given)
		if (strcmp(*given, advice) == 0)
			return;
	vec_push(&command->advice_given, xstrdup(advice));
	error_print(error_new("note: %s", advice));
}

static char *describe_target(const struct snapshot_summary *summary)
{
	const struct identity *identity = &summary->identity;
	AUTO_FREE char *pe = summary->pe == UNKNOWN_RANK ?
				     xstrdup("") :
				     xasprintf("PE %" PRId64 ", ", summary->pe);

	return xasprintf("%spid %d%s%s", pe, identity->pid, *identity->host ? " on " : "",
			 identity->host);
}

static char *describe_result(const struct capture_command *command, const struct report *report,
			     const char *path)
{
	AUTO_FREE char *figures = path ? snapshot_summary_text(&report->summary) : NULL;

	if (path)
		return xasprintf(": %s (%s)", path, figures);
	if (command->only_check && report->outcome == OUTCOME_OK)
		return xstrdup(": a capture would work");
	if (command->only_check && report->outcome == OUTCOME_PARTIAL)
		return xstrdup(": only the host part would be captured");
	return xstrdup("");
}

static void print_report(struct capture_job *job, const struct report *report, const char *path)
{
	static const char *const outcomes[] = {
		[OUTCOME_OK] = "OK",	 [OUTCOME_PARTIAL] = "PARTIAL",
		[OUTCOME_SKIP] = "SKIP", [OUTCOME_TIMEOUT] = "TIMEOUT",
		[OUTCOME_FAIL] = "FAIL",
	};
	struct capture_command *command = CONTAINER_OF(job, struct capture_command, job);
	const struct destination *destination = &command->destination;
	bool stdout_is_taken =
		destination->to_log || (destination->file && strcmp(destination->file, "-") == 0);
	FILE *out = stdout_is_taken ? stderr : stdout;
	AUTO_FREE char *target = describe_target(&report->summary);
	AUTO_FREE char *result = describe_result(command, report, path);
	AUTO_FREE char *line = xasprintf("%-7s %s%s", outcomes[report->outcome], target, result);
	AUTO_FREE char *safe = text_printable(line);

	if (path)
		vec_push(&command->dumps, xstrdup(path));
	fprintf(out, "%s\n", safe);
	fflush(out);
	if (report->outcome != OUTCOME_OK) {
		command->failed = true;
		error_print(error_new("%s: %s", target, report->summary.failure));
	}
	if (*report->summary.advice)
		advise_once(command, report->summary.advice);
}

static struct error *report_on_dumps(struct capture_command *command)
{
	pid_t analyzer;
	int status = -1;

	putchar('\n');
	fflush(stdout);
	TRY(error_wrap(analyzer_start_report(command->dumps.items, command->dumps.count,
					     STDOUT_FILENO, &analyzer),
		       "the dumps are written, but there is no report"));
	waitpid(analyzer, &status, 0);
	command->failed |= status != 0;
	return NULL;
}

static struct error *capture(struct capture_command *command)
{
	AUTO_FREE char *settings_text = options_export(&command->parser, capture_options);
	struct capture_job *job = &command->job;

	if (selection_is_set(&command->selection))
		TRY(selection_find(&command->selection, &job->targets));
	if (command->only_check) {
		if (command->output)
			TRY(destination_check(&command->destination));
		job->samples = 1;
	} else {
		TRY(destination_prepare(&command->destination));
		job->destination = &command->destination;
	}
	if (!command->has_interval)
		job->interval_ns = job->samples ? SAMPLE_INTERVAL_NS : LOOK_INTERVAL_NS;
	job->settings = &command->settings;
	job->settings_text = settings_text;
	job->reported = print_report;
	job_capture(job);
	return command->wants_report && command->dumps.count ? report_on_dumps(command) : NULL;
}

static void command_deinit(struct capture_command *command)
{
	vec_free_all(&command->advice_given);
	vec_free_all(&command->dumps);
	pids_deinit(&command->job.targets);
	capture_settings_deinit(&command->settings);
	options_deinit(&command->parser);
}

int capture_main(int argc, char **argv)
{
	CLEANUP(command_deinit)
	struct capture_command command = { 0 };
	struct error *error = parse_command(&command, argc, argv);

	if (error) {
		error_print(error);
		fputs("Try 'shmemcap --help'.\n", stderr);
		return EXIT_USAGE;
	}
	if (command.wants_help)
		print_help();
	else if (command.wants_version)
		puts("shmemcap " SHMEM_VERSION);
	else
		error = capture(&command);
	if (!error)
		return command.failed ? EXIT_FAILURE : EXIT_SUCCESS;
	error_print(error);
	return EXIT_FAILURE;
}
