/* The options that every command takes. */
#pragma once

#include "analyze/db/rules.h"
#include "schema/host/modules.h"
#include "schema/options/options.h"

/* All zeros is the default. The text is the option parser's. */
struct job_options {
	bool is_for_queries; /* the user's own, which start at once and have no limits */
	bool reruns_checks;  /* even for a lone database that has their results */
	VEC(struct rule_file) rule_files;
	struct file_search search;
	/* 0 scales them to the inputs. */
	unsigned memory_limit_mib;
	uint64_t cpu_limit_ns;
};

extern const struct option_spec job_option_specs[];

/* Checks the folders, and reads a site's SQL. That is done once, since a file may be a pipe. */
MUST_CHECK struct error *job_options_read_files(struct job_options *options);
/* The path of the first of a site's SQL files, or NULL. */
const char *job_options_site_sql(const struct job_options *options);
void job_options_drop_site_sql(struct job_options *options);
void job_options_deinit(struct job_options *options);
