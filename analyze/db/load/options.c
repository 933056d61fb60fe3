#include "analyze/db/load/options.h"

#include <fcntl.h>

#include "schema/base/text.h"

TEXT_OPTION(set_sysroot, struct job_options, search.sysroot)
FLAG_OPTION(set_debuginfod, struct job_options, search.use_debuginfod)
LIST_OPTION(add_rules, struct job_options, rule_files, { .path = value })
LIST_OPTION(add_checks, struct job_options, rule_files, { .path = value, .is_check = true })
LIST_OPTION(add_debug_dir, struct job_options, search.debug_dirs, value)
PARSED_OPTION(set_memory_limit, struct job_options,
	      parse_count(value, INT32_MAX, &settings->memory_limit_mib))
PARSED_OPTION(set_cpu_limit, struct job_options, parse_duration(value, &settings->cpu_limit_ns))

const struct option_spec job_option_specs[] = {
	{ "rules", 0, "FILE", add_rules, "add a site's own hint rules, written as SQL" },
	{ "checks", 0, "FILE", add_checks, "add a site's own findings, written as SQL" },
	{ "sysroot", 0, "DIR", set_sysroot, "look for the job's binaries under DIR" },
	{ "debug-dir", 0, "DIR", add_debug_dir, "look for debug files in DIR; may be repeated" },
	{ "debuginfod", 0, NULL, set_debuginfod, "ask DEBUGINFOD_URLS for debug files" },
	{ "memory-limit", 0, "MIB", set_memory_limit, "refuse inputs that need more memory" },
	{ "cpu-limit", 0, "DURATION", set_cpu_limit,
	  "refuse inputs that need more processor time" },
	{ 0 },
};

static struct error *check_folder(const char *option, const char *path)
{
	AUTO_CLOSE int fd = path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	return path && fd < 0 ? error_errno("%s %s", option, path) : NULL;
}

struct error *job_options_read_files(struct job_options *options)
{
	TRY(check_folder("--sysroot", options->search.sysroot));
	vec_each(folder, &options->search.debug_dirs)
		TRY(check_folder("--debug-dir", *folder));
	vec_each(file, &options->rule_files)
		if (!file->sql)
			TRY(text_read_file(file->path, &file->sql));
	return NULL;
}

const char *job_options_site_sql(const struct job_options *options)
{
	return options->rule_files.count ? options->rule_files.items->path : NULL;
}

void job_options_drop_site_sql(struct job_options *options)
{
	while (options->rule_files.count)
		free(options->rule_files.items[--options->rule_files.count].sql);
}

void job_options_deinit(struct job_options *options)
{
	job_options_drop_site_sql(options);
	free(options->rule_files.items);
	free(options->search.debug_dirs.items);
}
