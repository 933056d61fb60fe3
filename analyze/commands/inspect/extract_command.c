/* shmemanalyze extract */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "analyze/commands/inspect/choice.h"
#include "analyze/commands/inspect/debugger.h"
#include "analyze/commands/inspect/folder.h"
#include "analyze/commands/inspect/print.h"
#include "analyze/commands/inspect/sysroot.h"
#include "schema/base/bits.h"
#include "schema/dump/writer.h"
#include "schema/gpu/uri.h"

enum { NAME_STEM_LIMIT = 64 };

static const char usage[] = "Usage: shmemanalyze extract -o FOLDER [options] INPUT...\n"
			    "Write out the GPU code objects, each distinct one once.\n";

struct extract_settings {
	struct choice *choice;
	const char *folder;
	bool core, force;
};

/* The caller frees it. Only plain characters of the name in the dump are kept. */
static char *name_for_image(const char *uri_text, uint64_t hash)
{
	struct code_uri uri = { 0 };

	error_destroy(code_uri_parse(uri_text, &uri));

	AUTO_FREE char *path = uri.path ? uri.path : xstrdup("memory");
	char *stem = basename(path);

	stem[strcspn(stem, ".")] = '\0';
	for (char *c = stem; *c; c++)
		if (!isalnum((unsigned char)*c) && (*c != '-' || c == stem))
			*c = '_';
	return xasprintf("%.*s-%016" PRIx64 ".co", NAME_STEM_LIMIT, *stem ? stem : "code", hash);
}

static struct error *write_memory(const struct extract_settings *settings, const char *name,
				  const struct dump *dump, struct address_range range)
{
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	CLEANUP(outfile_close) struct outfile file = { 0 };
	struct memory *memory = dump_memory_use(reader, dump);
	AUTO_FREE void *part = xmalloc(HUGE_PAGE_SIZE);

	TRY(folder_open_file(settings->folder, name, settings->force, &file));
	for (uint64_t done = 0, size; done < range.size; done += size) {
		size = MIN(range.size - done, HUGE_PAGE_SIZE);
		if (!memory_read(memory, range.start + done, part, size))
			return error_new("%s: the bytes of %s are damaged", dump->name, name);
		TRY(outfile_write(&file, part, size));
	}
	return outfile_publish(&file);
}

static struct error *write_image(const struct extract_settings *settings, const char *name,
				 const struct dump *dump, const struct found_image *found)
{
	CLEANUP(outfile_close) struct outfile file = { 0 };
	size_t size;
	const void *bytes = code_image_file(found->image, &size);

	if (found->file.size)
		return write_memory(settings, name, dump, found->file);
	TRY(folder_open_file(settings->folder, name, settings->force, &file));
	TRY(outfile_write(&file, bytes, size));
	return outfile_publish(&file);
}

/* NAMES maps the hash of each image that has been written to its file's name. */
static struct error *extract_images(const struct extract_settings *settings,
				    const struct chosen_snapshot *snapshot, struct map *names,
				    size_t *absent)
{
	for (size_t i = 0; i < snapshot->raw->gpu.code_objects.count; i++) {
		const struct gpu_code_object *object = &snapshot->raw->gpu.code_objects.items[i];
		const struct found_image *found = &snapshot->raw->images[i];

		*absent += !found->image;
		if (!found->image)
			continue;
		if (!map_get(names, found->hash)) {
			AUTO_FREE char *name = name_for_image(object->uri, found->hash);

			TRY(write_image(settings, name, snapshot->raw->dump, found));
			map_put_pointer(names, found->hash, TAKE(name));
		}
		print_line("%s/%s: %s, load bias 0x%" PRIx64 ", %s of %s", settings->folder,
			   (const char *)map_get_pointer(names, found->hash), snapshot->label,
			   object->load_bias, found->is_rebuilt ? "only the segments" : "all",
			   object->uri);
	}
	return NULL;
}

static struct error *extract_code(const struct extract_settings *settings,
				  const struct chosen_snapshots *chosen)
{
	struct map names = { 0 };
	struct error *error = NULL;
	size_t absent = 0;

	vec_each(snapshot, chosen)
		if (!error)
			error = extract_images(settings, snapshot, &names, &absent);
	fflush(stdout);
	if (!error && absent)
		error_print(
			error_new("code objects whose bytes are not in the dumps: %zu", absent));
	if (!error && !names.count)
		error = error_new("the dumps hold no code object");
	map_deinit_freeing(&names, free);
	return error;
}

static struct error *write_core(const struct extract_settings *settings, const struct dump *dump)
{
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	CLEANUP(outfile_close) struct outfile file = { 0 };
	struct file_sink sink = file_sink_over(&file);

	TRY(folder_open_file(settings->folder, "core", settings->force, &file));
	dump_memory_use(reader, dump);
	TRY(dump_write_core(reader, &sink.sink));
	return outfile_publish(&file);
}

static struct error *extract_core(struct job *job, const struct extract_settings *settings,
				  const struct chosen_snapshot *snapshot)
{
	const char *originals = job->search->sysroot ?: "";
	CLEANUP(sysroot_deinit) struct sysroot sysroot;
	AUTO_FREE char *folder = NULL;

	sysroot_plan(snapshot->raw, &sysroot);
	TRY(write_core(settings, snapshot->raw->dump));
	TRY(folder_make_inner(settings->folder, "sysroot", &folder));
	vec_each(file, &sysroot.files)
		go_on_after(job, "a code object is left out",
			    sysroot_write(&sysroot, file, originals, folder, settings->force));
	if (sysroot.absent)
		error_print(
			error_new("the dump only lists %zu of the code objects; rocgdb may warn "
				  "that it cannot open them",
				  sysroot.absent));
	return print_debugger_command(job->db, snapshot->id, settings->folder, originals);
}

/* NVIDIA's core is stored whole in the dump, and cuda-gdb reads it as it is. */
static struct error *extract_whole_core(const struct extract_settings *settings,
					const struct snapshot *snapshot)
{
	const struct dump_segment *core =
		segments_find(&snapshot->dump->segments, DUMP_SECTIONS_ADDRESS);

	TRY(write_memory(settings, "core", snapshot->dump,
			 (struct address_range){ core->start, core->size }));
	print_line("In %s, run: %s", settings->folder, snapshot->gpu_reader->debugger_command);
	return NULL;
}

static struct error *extract(struct job *job, const struct extract_settings *settings)
{
	CLEANUP(chosen_snapshots_deinit) struct chosen_snapshots chosen = { 0 };

	TRY(choose_snapshots(job, settings->choice, 0, &chosen));
	if (settings->core)
		TRY(require_one_snapshot(&chosen, "--core"));
	TRY(folder_make(settings->folder));
	if (settings->core && chosen.items->raw->gpu_reader &&
	    chosen.items->raw->gpu_reader->debugger_command)
		return extract_whole_core(settings, chosen.items->raw);
	return settings->core ? extract_core(job, settings, chosen.items) :
				extract_code(settings, &chosen);
}

TEXT_OPTION(set_output, struct extract_settings, folder)
FLAG_OPTION(set_core, struct extract_settings, core)
FLAG_OPTION(set_force, struct extract_settings, force)

static const struct option_spec options[] = {
	{ "output", 'o', "FOLDER", set_output, "where to write; it is made if need be" },
	{ "core", 0, NULL, set_core,
	  "write one snapshot's plain core instead, with a\nsysroot, and print the command for the debugger" },
	{ "force", 0, NULL, set_force, "replace files that exist" },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	CLEANUP(choice_deinit) struct choice choice = { 0 };
	struct extract_settings settings = { .choice = &choice };

	options_add_table(&call->parser, choice_options, settings.choice);
	command_parse(call, options, &settings);
	if (!settings.folder || strcmp(settings.folder, "-") == 0)
		command_bad_usage(call, "name a folder with -o FOLDER");
	TRY(command_open_job(call));
	return extract(call->job, &settings);
}

const struct command extract_command = {
	.name = "extract",
	.summary = "write out the code objects, or a core for rocgdb or cuda-gdb",
	.usage = usage,
	.run = run,
};
