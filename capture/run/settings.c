#include "capture/run/settings.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "capture/run/output.h"
#include "schema/base/text.h"

enum { DEFAULT_MAX_DUMPS = 16, MAX_DUMPS_LIMIT = 100000, PRESET_DEPTH_LIMIT = 8 };

static const struct preset {
	const char *name, *purpose, *options;
} presets[] = {
	{ "batch", "a batch job: dumps and a verdict, and the job's fate is unchanged",
	  "output=shmemcap-%j/\nstall=10m\nreport\n" },
	{ "watchdog", "free the nodes of a job that is hung",
	  "output=shmemcap-%j/\nstall=10m\nreport\nthen=kill-hung\n" },
	{ "crash", "crashes only, with the host stacks for gdb", "signals=crash\nmemory=stacks\n" },
	{ "debug", "stop at a crash or a stall, and wait for a debugger",
	  "signals=crash,usr1\nstall=1m\nmemory=stacks\nthen=pause\n" },
};

static const char *const then_names[] = { "continue", "kill", "kill-hung", "pause", NULL };

static struct run_settings *of(void *context)
{
	return context;
}

/* A shell expands nothing in a config file, nor the tilde in --output=~/dumps. */
static struct error *expand_path(struct run_settings *settings, const char **path)
{
	char *expanded;

	TRY(path_expand(*path, settings->preset_depth, &expanded));
	*path = *vec_push(&settings->expanded_paths, expanded);
	return NULL;
}

static struct error *set_output(void *context, const char *value)
{
	TRY(expand_path(context, &value));
	of(context)->output = value;
	return output_check(value);
}

static struct error *set_signals(void *context, const char *value)
{
	static const char *const names[] = { "none", "crash", "term", "usr1", NULL };
	static const unsigned groups[] = { 0, ON_CRASH, ON_TERMINATION, ON_USR1 };
	AUTO_FREE char *copy = xstrdup(value);
	char *rest = NULL;
	unsigned index;

	of(context)->signals = 0;
	for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
		TRY(parse_choice(name, names, &index));
		of(context)->signals |= groups[index];
	}
	return NULL;
}

static struct error *set_then(void *context, const char *value)
{
	unsigned index;

	TRY(parse_choice(value, then_names, &index));
	of(context)->then = index;
	return NULL;
}

static struct error *set_adopted(void *context, const char *value)
{
	unsigned pid;

	TRY(parse_count(value, INT_MAX, &pid));
	of(context)->adopted = (pid_t)pid;
	return NULL;
}

PARSED_OPTION(set_after, struct run_settings, parse_duration(value, &settings->after_ns))
PARSED_OPTION(set_stall, struct run_settings, parse_duration(value, &settings->stall_ns))
PARSED_OPTION(set_max_dumps, struct run_settings,
	      parse_count(value, MAX_DUMPS_LIMIT, &settings->max_dumps))
TEXT_OPTION(set_launcher, struct run_settings, launcher)
TEXT_OPTION(set_dump_list, struct run_settings, dump_list)
FLAG_OPTION(set_report, struct run_settings, report)
FLAG_OPTION(set_verbose, struct run_settings, verbose)
OPTION_SETTER(clear_report, struct run_settings, report, false)
OPTION_SETTER(ask_help, struct run_settings, action, RUN_HELP)
OPTION_SETTER(ask_version, struct run_settings, action, RUN_VERSION)
OPTION_SETTER(ask_presets, struct run_settings, action, RUN_LIST_PRESETS)
OPTION_SETTER(ask_explanation, struct run_settings, action, RUN_EXPLAIN)
OPTION_SETTER(ask_export, struct run_settings, action, RUN_EXPORT)

static struct error *read_preset(const char *name, char **text)
{
	for (size_t i = 0; i < COUNT_OF(presets); i++) {
		if (strcasecmp(name, presets[i].name) == 0) {
			*text = xstrdup(presets[i].options);
			return NULL;
		}
	}
	return error_wrap(text_read_file(name, text),
			  "neither a name in --list-presets nor a file");
}

static struct error *apply_preset(struct run_settings *settings, const char *name)
{
	AUTO_FREE char *text = NULL;

	if (settings->preset_depth == PRESET_DEPTH_LIMIT)
		return error_new("presets name each other more than %d deep", PRESET_DEPTH_LIMIT);
	TRY(expand_path(settings, &name));
	TRY(read_preset(name, &text));
	settings->preset_depth++;

	struct error *error = options_parse_text(&settings->parser, text, name);

	settings->preset_depth--;
	return error;
}

/* run_settings_parse() applies the presets of the command line itself. */
static struct error *apply_nested_preset(void *context, const char *name)
{
	return of(context)->preset_depth ? apply_preset(context, name) : NULL;
}

static const struct option_spec watch_options[] = {
	{ "output", 'o', "PATH", set_output,
	  "a folder (.), or a file name; takes %p %h %r %j %t %e" },
	{ "signals", 0, "LIST", set_signals,
	  "which signals set off a dump (crash,term,usr1), or none" },
	{ "after", 0, "DURATION", set_after, "dump the job once it has run this long" },
	{ "wait", 'w', "DURATION", set_after, NULL },
	{ "stall", 0, "DURATION", set_stall,
	  "dump it when it waits and makes no progress for this long" },
	{ "then", 0, "ACTION", set_then,
	  "after a dump: continue (the default), kill, kill-hung or pause" },
	{ "max-dumps", 0, "N", set_max_dumps, "act on each trigger at most N times (16)" },
	{ "report", 0, NULL, set_report, "run shmemanalyze on the dumps, to stderr" },
	{ "no-report", 0, NULL, clear_report, NULL },
	{ "launcher", 'l', "NAME", set_launcher,
	  "watch each rank: NAME is the program that the launcher starts" },
	{ "verbose", 'v', NULL, set_verbose,
	  "print the changed environment and the final command" },
	{ 0 },
};

static const struct option_spec command_options[] = {
	{ "preset", 0, "NAME|FILE", apply_nested_preset,
	  "start from a preset, or a file of long options" },
	{ "list-presets", 0, NULL, ask_presets, "list the presets" },
	{ "explain", 0, NULL, ask_explanation,
	  "say what these options, or a preset named next, would do" },
	{ "export-config", 0, NULL, ask_export, "print these options as a file for --preset" },
	{ "help", 'h', NULL, ask_help, "print this help" },
	{ "version", 0, NULL, ask_version, "print the version" },
	{ "dump-list", 0, "FILE", set_dump_list, NULL },
	{ "adopt", 0, "PID", set_adopted, NULL },
	/* Accepted and ignored, for command lines that were written for rocprof-sys. */
	{ "monochrome", 0, NULL, NULL, NULL },
	{ "color", 0, NULL, NULL, NULL },
	{ "no-color", 0, NULL, NULL, NULL },
	{ 0 },
};

static struct error *run_settings_init(struct run_settings *settings)
{
	*settings = (struct run_settings){ .output = ".",
					   .signals = ON_CRASH | ON_TERMINATION | ON_USR1,
					   .max_dumps = DEFAULT_MAX_DUMPS };
	options_add_table(&settings->parser, watch_options, settings);
	options_add_table(&settings->parser, capture_options, &settings->capture);
	options_add_table(&settings->parser, command_options, settings);
	return capture_settings_init(&settings->capture);
}

void run_settings_deinit(struct run_settings *settings)
{
	capture_settings_deinit(&settings->capture);
	options_deinit(&settings->parser);
	vec_free_all(&settings->expanded_paths);
}

/* The command line is read twice: first only to find its presets, so that the other options
 * override them wherever they stand. */
struct error *run_settings_parse(int argc, char **argv, struct run_settings *settings)
{
	CLEANUP(run_settings_deinit) struct run_settings scratch = { 0 };
	int first_operand;

	TRY(run_settings_init(settings));
	TRY(run_settings_init(&scratch));
	TRY(options_parse_arguments(&scratch.parser, argc, argv, true, &first_operand));
	settings->operands = argv + first_operand;
	/* As in rocprof-sys, `--explain NAME` explains a preset. */
	if (first_operand < argc && strcmp(argv[first_operand - 1], "--explain") == 0)
		TRY(apply_preset(settings, argv[first_operand]));
	vec_each(given, &scratch.parser.given)
		if (given->spec->apply == apply_nested_preset)
			TRY(error_wrap(apply_preset(settings, given->value), "--preset"));
	return options_parse_arguments(&settings->parser, argc, argv, true, &first_operand);
}

char *run_settings_export(const struct run_settings *settings)
{
	AUTO_FREE char *watch = options_export(&settings->parser, watch_options);
	AUTO_FREE char *capture = options_export(&settings->parser, capture_options);

	return xasprintf("%s%s", watch, capture);
}

void run_print_help(void)
{
	puts("Usage: shmemcap run [OPTIONS] -- COMMAND...\n"
	     "Run a command, and dump it on a crash, SIGINT, SIGTERM, SIGUSR1 or a stall.\n\n"
	     "  shmemcap run -o hang/ -- ./app\n"
	     "  shmemcap run -l app --stall=5m --report -- mpirun -n 8 ./app\n"
	     "  srun shmemcap run --preset=batch -- ./app\n");
	options_print_help(watch_options, stdout);
	options_print_help(capture_options, stdout);
	options_print_help(command_options, stdout);
	puts("\nIt exits as the command did: 128 + N after signal N, and 127 if it cannot start.");
}

void run_print_presets(void)
{
	for (size_t i = 0; i < COUNT_OF(presets); i++) {
		printf("%-10s%s\n%-9s", presets[i].name, presets[i].purpose, "");
		for (const char *line = presets[i].options; *line; line = strchr(line, '\n') + 1)
			printf(" --%.*s", (int)strcspn(line, "\n"), line);
		putchar('\n');
	}
}

void run_settings_explain(const struct run_settings *settings)
{
	static const char *const outcomes[] = {
		[THEN_CONTINUE] = "the job goes on, and takes the signal if there was one",
		[THEN_KILL] = "the job is killed; after a stall, only if the dumps show it hung",
		[THEN_KILL_HUNG] = "the job is killed if it has stalled and the dumps show it hung",
		[THEN_PAUSE] = "the dumped processes stay stopped, for a debugger",
	};

	puts("A dump is written:");
	if (settings->signals & ON_CRASH)
		puts("  when a process is about to die of a signal, or fails with work on its GPU");
	if (settings->signals & ON_TERMINATION)
		puts("  on SIGINT or SIGTERM");
	if (settings->signals & ON_USR1)
		puts("  on SIGUSR1, after which the job always goes on");
	if (settings->after_ns)
		printf("  after %g s\n", (double)settings->after_ns / 1e9);
	if (settings->stall_ns)
		printf("  when the job waits and makes no progress for %g s\n",
		       (double)settings->stall_ns / 1e9);
	printf("  when `shmemcap PID` asks\n"
	       "Each trigger acts at most %u times.\n"
	       "Dumps go to %s, with --memory=%s.\n"
	       "Then %s.\n",
	       settings->max_dumps, settings->output, memory_level_name(settings->capture.memory),
	       outcomes[settings->then]);
	if (settings->report)
		puts("shmemanalyze reports on the dumps, to stderr.");
	if (settings->launcher)
		printf("Each %s that the launcher starts has its own watcher.\n",
		       settings->launcher);
}
