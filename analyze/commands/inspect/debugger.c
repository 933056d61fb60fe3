#include "analyze/commands/inspect/debugger.h"

#include <libgen.h>
#include <string.h>

#include "schema/base/text.h"
#include "schema/host/search.h"

struct host_files {
	char *program; /* NULL if it is not here */
	char *folders; /* each with a colon after it */
};

static void host_files_deinit(struct host_files *files)
{
	free(files->program);
	free(files->folders);
}

static bool has_build_id(const char *path, const char *wanted)
{
	struct file_proof proof = { .build_id = build_id_parse(wanted) };
	CLEANUP(found_file_deinit)
	struct found_file file = search_at(&(struct search_roots){ 0 }, path, &proof);

	return file.elf;
}

static void add_folder(struct host_files *files, const char *folder)
{
	AUTO_FREE char *all = xasprintf(":%s", files->folders);
	AUTO_FREE char *entry = xasprintf(":%s:", folder);

	if (strchr(folder, ':') || strstr(all, entry))
		return;
	free(files->folders);
	files->folders = xasprintf("%s%s", all + 1, entry + 1);
}

/* A core may cut the program's name short. */
static struct host_files find_host_files(struct db *db, int64_t snapshot_id, const char *originals)
{
	struct host_files files = { .folders = xstrdup("") };

	each_row(row, db,
		 "SELECT path, build_id, instr(name, program) = 1 FROM snapshots "
		 "JOIN modules USING (snapshot_id) WHERE snapshot_id = ? AND path LIKE '/%' "
		 "AND build_id IS NOT NULL ORDER BY name <> program, address LIMIT ?",
		 SQL_INT(snapshot_id), SQL_INT(HOST_MODULE_LIMIT)) {
		AUTO_FREE char *path = xasprintf("%s%s", originals, row_text(&row, 0));

		if (!has_build_id(path, row_text(&row, 1)))
			continue;
		if (!files.program && row_int(&row, 2))
			files.program = TAKE(path);
		else
			add_folder(&files, dirname(path));
	}
	return files;
}

/* Prints a space, then the three parts as one shell word. */
static void print_word(const char *first, const char *second, const char *third)
{
	AUTO_FREE char *word = xasprintf("%s%s%s", first, second, third);
	AUTO_FREE char *printable = text_printable(word);

	putchar(' ');
	text_put_shell_word(stdout, printable);
}

/* With a sysroot set, gdb finds any other library only by its file name, in the search path. That
 * is also how it finds a code object whose path was relative. */
struct error *print_debugger_command(struct db *db, int64_t snapshot_id, const char *folder,
				     const char *originals)
{
	CLEANUP(host_files_deinit)
	struct host_files files = find_host_files(db, snapshot_id, originals);
	AUTO_FREE char *real = realpath(folder, NULL);

	if (!real)
		return error_errno("%s", folder);
	if (!files.program)
		error_print(error_new("the job's program is not here; for host symbols, name the "
				      "folder that holds its files with --sysroot"));

	AUTO_FREE char *sysroot = xasprintf("%s/sysroot", real);

	fputs("rocgdb -iex", stdout);
	print_word("set sysroot ", sysroot, "");
	fputs(" -iex", stdout);
	print_word("set solib-search-path ", files.folders, sysroot);
	if (files.program)
		print_word("--se=", files.program, "");
	print_word("--core=", real, "/core");
	putchar('\n');
	return NULL;
}
