#include "analyze/db/load/options.h"

bool job_options_take(struct job_options *options, int option, const char *argument)
{
	switch (option) {
	case OPTION_RULES:
		vec_push(&options->rule_files, argument);
		return true;
	case OPTION_SYSROOT:
		options->search.sysroot = argument;
		return true;
	case OPTION_DEBUG_DIR:
		vec_push(&options->search.debug_dirs, argument);
		return true;
	case OPTION_DEBUGINFOD:
		options->search.use_debuginfod = true;
		return true;
	default:
		return false;
	}
}

void job_options_deinit(struct job_options *options)
{
	free(options->rule_files.items);
	free(options->search.debug_dirs.items);
}
