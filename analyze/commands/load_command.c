/* shmemanalyze load */
#include "analyze/commands/command.h"

#include <unistd.h>

#include "analyze/commands/output_file.h"
#include "analyze/db/saved.h"

static const char help[] =
	"Usage: shmemanalyze load -o FILE.db [options] INPUT...\n"
	"Save the tables as a SQLite database. It is an INPUT for the other commands,\n"
	"and opens in the sqlite3 shell. It holds no registers and no bulk memory.\n"
	"\n"
	"  -o, --output FILE    where to save it; - is stdout\n"
	"      --force          replace FILE if it exists, unless it is a dump\n";

static struct error *open_output(const char *path, bool force, struct outfile *file)
{
	TRY(output_file_check_not_dump(path));
	TRY(output_file_open(path, PRIVATE_FILE_MODE, force, file));
	if (isatty(file->fd))
		return error_new("a database is not for a terminal; name a file with -o");
	return NULL;
}

static int run(int argc, char **argv)
{
	enum { OPTION_FORCE = OPTION_FIRST_FREE };
	static const struct option long_options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, OPTION_FORCE },
		COMMON_LONG_OPTIONS,
	};
	CLEANUP(job_options_deinit) struct job_options options = { 0 };
	CLEANUP(outfile_close) struct outfile file = { 0 };
	CLEANUP(job_close_at) struct job *job = NULL;
	const char *path = NULL;
	bool force = false;

	for (int option; (option = getopt_long(argc, argv, "o:h", long_options, NULL)) != -1;) {
		if (option == 'o')
			path = optarg;
		else if (option == OPTION_FORCE)
			force = true;
		else
			command_common_option(&load_command, option, &options);
	}
	if (!path)
		command_bad_usage(&load_command, "name the database with -o FILE");

	struct error *error = open_output(path, force, &file);

	if (!error)
		error = command_open_job(&load_command, argc, argv, &options, &job);
	if (!error)
		error = saved_write(job->db, &file);
	return command_exit_status(job, error);
}

const struct command load_command = {
	.name = "load",
	.summary = "save the tables as a SQLite database",
	.help = help,
	.run = run,
};
