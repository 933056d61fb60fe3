#include <string.h>

#include "analyze/commands/inspect/commands.h"

/* The first one runs when none is named. */
static const struct command *const commands[] = {
	&report_command, &bundle_command, &sql_command,	    &diff_command,    &load_command,
	&wave_command,	 &memory_command, &compare_command, &extract_command,
};

static void print_help(FILE *out)
{
	fprintf(out,
		"Usage: shmemanalyze [COMMAND] [options] INPUT...\n"
		"Explain a hung job from the dumps that shmemcap wrote.\n\n"
		"  shmemanalyze hang/                 the verdict, then the stacks in groups\n"
		"  shmemanalyze -o hang.html hang/    the same as a page\n"
		"  shmemanalyze sql hang/             a SQL prompt\n"
		"  shmemanalyze bundle -o hang.zip hang/\n\n"
		"Commands (the default is %s):\n",
		commands[0]->name);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'shmemanalyze COMMAND --help' lists a command's options, and\n"
	      "'shmemanalyze --version' shows the version.\n"
	      "The exit status is 0, or 1 if any input failed, or 2 for bad usage.\n",
	      out);
}

int main(int argc, char **argv)
{
	struct invocation call = { commands[0], argv, .argument_count = (size_t)argc };

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
		print_help(stdout);
		return command_exit_status(&call, NULL);
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("shmemanalyze " SHMEM_VERSION);
		return command_exit_status(&call, NULL);
	}
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(argv[1], commands[i]->name) == 0) {
			call.command = commands[i];
			call.argument_count--;
			call.arguments++;
		}
	}
	return command_exit_status(&call, call.command->run(&call));
}
