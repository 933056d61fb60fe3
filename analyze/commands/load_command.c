/* shmemanalyze load */
#include "analyze/commands/command.h"

#include "analyze/commands/output_file.h"
#include "analyze/db/saved.h"

static const char usage[] =
	"Usage: shmemanalyze load -o FILE.db [options] INPUT...\n"
	"Save the tables as a SQLite database. It is an INPUT for the other commands,\n"
	"and opens in the sqlite3 shell. It holds no registers and no bulk memory.\n";

struct load_settings {
	const char *path;
	bool force;
};

TEXT_OPTION(set_output, struct load_settings, path)
FLAG_OPTION(set_force, struct load_settings, force)

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", set_output, "where to save it; - is stdout" },
	{ "force", 0, NULL, set_force, "replace FILE if it exists, unless it is a dump" },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };
	struct load_settings settings = { 0 };

	command_parse(call, options, &settings);
	if (!settings.path)
		command_bad_usage(call, "name the database with -o FILE");
	TRY(output_file_open_binary(settings.path, "a database", false, settings.force, &file));
	TRY(command_open_job(call));
	return saved_write(call->job->db, &file);
}

const struct command load_command = {
	.name = "load",
	.summary = "save the tables as a SQLite database",
	.usage = usage,
	.run = run,
};
