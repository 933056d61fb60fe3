/* The options that every command takes. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

#include "schema/host/modules.h"

struct db;

/* All zeros is the default. The text is the command line's own. */
struct job_options {
	bool is_for_queries; /* the user's own, which may take as long as they like */
	/* For a report: the queries that make it. They read no stacks but the groups', so no others
	 * are stored. They count as checks, and may be run again on other tables. */
	struct error *(*gather)(struct db *db, void *context);
	void *context;
	VEC(const char *) rule_files;
	struct file_search search;
};

/* A command numbers its own long options from OPTION_FIRST_FREE. */
enum { OPTION_RULES = 256, OPTION_SYSROOT, OPTION_DEBUG_DIR, OPTION_DEBUGINFOD, OPTION_FIRST_FREE };

/* Ends a command's table for getopt_long(). */
/* clang-format off */
#define COMMON_LONG_OPTIONS \
	{ "rules", required_argument, NULL, OPTION_RULES }, \
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT }, \
	{ "debug-dir", required_argument, NULL, OPTION_DEBUG_DIR }, \
	{ "debuginfod", no_argument, NULL, OPTION_DEBUGINFOD }, \
	{ "help", no_argument, NULL, 'h' }, \
	{ 0 }
/* clang-format on */

/* False if OPTION is not one of these. */
bool job_options_take(struct job_options *options, int option, const char *argument);
void job_options_deinit(struct job_options *options);
