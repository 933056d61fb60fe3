#include "capture/run/run.h"

#include <string.h>
#include <sys/wait.h>

#include "capture/run/launch.h"
#include "capture/run/watcher.h"

/* Without it, gfx90a and gfx11 do not record which workgroup and dispatch a wave belongs to. */
#define DEBUG_VARIABLE "HSA_ENABLE_DEBUG"

static int usage_error(struct error *error)
{
	error_print(error);
	fputs("Usage: shmemcap run [OPTIONS] -- COMMAND...\nSee `shmemcap run --help`.\n", stderr);
	return EXIT_USAGE;
}

static void prepare_environment(const struct run_settings *settings, char *const *command)
{
	const char *tools = getenv("HSA_TOOLS_LIB");
	AUTO_FREE char *text = command_line_text(command);

	setenv(DEBUG_VARIABLE, "1", true);
	if (tools && strstr(tools, "debug-agent"))
		error_print(
			error_new("HSA_TOOLS_LIB names the ROCr debug agent, which shuts us out "
				  "of the GPU; unset it, or dumps will have no waves"));
	if (settings->verbose) {
		error_print(error_new("environment: " DEBUG_VARIABLE "=1"));
		error_print(error_new("command: %s", text));
	}
}

/* With --launcher, this process becomes the launcher, unless it must stay for --report. */
static int run_command(const struct run_settings *settings, char **argv)
{
	struct reporter reporter = REPORTER_EMPTY;
	CLEANUP(command_line_deinit) struct command_line wrapped = { 0 };
	char *const *command = settings->operands;

	if (settings->adopted) {
		if (waitid(P_PID, (id_t)settings->adopted, &(siginfo_t){ 0 },
			   WEXITED | WNOHANG | WNOWAIT))
			return usage_error(error_errno("--adopt"));
		error_print(error_new("a capture ran out of time%s; allow longer with --timeout",
				      *command ? " and was given up" :
						 " again, so the job runs on unwatched"));
		return watcher_run(settings, NULL, *command, &reporter, argv);
	}
	if (!*command)
		return usage_error(error_new("no command to run"));
	if (settings->launcher) {
		if (settings->report)
			reporter_make_list(&reporter, settings->output);

		struct error *error =
			command_line_wrap_ranks(settings, reporter.list_path, &wrapped);

		if (error)
			return usage_error(error);
		command = wrapped.words.items;
	}
	prepare_environment(settings, command);
	if (settings->launcher && !reporter.list_path)
		launch_in_place(command);
	return watcher_run(settings, command, !settings->launcher, &reporter, argv);
}

static void export_config(const struct run_settings *settings)
{
	AUTO_FREE char *text = run_settings_export(settings);

	printf("# For shmemcap run --preset=FILE: long options, one a line.\n%s", text);
}

int run_main(int argc, char **argv)
{
	CLEANUP(run_settings_deinit) struct run_settings settings;
	struct error *error = run_settings_parse(argc, argv, &settings);

	if (error)
		return usage_error(error);
	switch (settings.action) {
	case RUN_COMMAND:
		return run_command(&settings, argv);
	case RUN_HELP:
		run_print_help();
		break;
	case RUN_VERSION:
		puts("shmemcap " SHMEM_VERSION);
		break;
	case RUN_LIST_PRESETS:
		run_print_presets();
		break;
	case RUN_EXPLAIN:
		run_settings_explain(&settings);
		break;
	case RUN_EXPORT:
		export_config(&settings);
		break;
	}
	if (fflush(stdout) == 0)
		return EXIT_SUCCESS;
	error_print(error_errno("writing to stdout"));
	return EXIT_FAILURE;
}
