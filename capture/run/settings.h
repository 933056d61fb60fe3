/* The options of `shmemcap run`, from the command line, presets and config files. */
#pragma once

#include "capture/catcher/notice.h"
#include "capture/snapshot/settings.h"

enum afterwards { THEN_CONTINUE, THEN_KILL, THEN_KILL_HUNG, THEN_PAUSE };
enum run_action { RUN_COMMAND, RUN_HELP, RUN_VERSION, RUN_LIST_PRESETS, RUN_EXPLAIN, RUN_EXPORT };

struct run_settings {
	struct capture_settings capture;
	const char *output;	     /* with tokens */
	unsigned signals;	     /* a mask of enum signal_group */
	uint64_t after_ns, stall_ns; /* 0 is never */
	enum afterwards then;
	unsigned max_dumps;
	bool report, verbose;
	const char *launcher; /* or NULL */

	enum run_action action;
	char **operands;       /* ends with NULL */
	const char *dump_list; /* the launcher's watcher's list for --report; or NULL */
	pid_t adopted;	       /* the running command, after the watcher has exec'ed itself; or 0 */

	struct option_parser parser;
	unsigned preset_depth;
	VEC(char *) expanded_paths;
};

/* Call run_settings_deinit even if this fails. */
MUST_CHECK struct error *run_settings_parse(int argc, char **argv, struct run_settings *settings);
void run_settings_deinit(struct run_settings *settings);

/* A config file of the options that were given, with presets spelled out. */
char *run_settings_export(const struct run_settings *settings);
void run_print_help(void);
void run_print_presets(void);
/* Says in words what the settings would do. */
void run_settings_explain(const struct run_settings *settings);
