/* shmemanalyze bundle */
#include "analyze/commands/command.h"

#include <errno.h>
#include <unistd.h>

#include "analyze/commands/bundle/contents.h"
#include "analyze/commands/bundle/pack.h"
#include "analyze/commands/output_file.h"
#include "analyze/db/load/supervisor.h"
#include "analyze/input/archives.h"
#include "analyze/report/format.h"
#include "analyze/report/gather.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

/* GitHub's limit for an attachment, and room for the README and the zip's directory. */
enum { DEFAULT_MB = 25, MB = 1000000, TRAILER_SIZE = 4096 };

static const char usage[] =
	"Usage: shmemanalyze bundle -o FILE.zip [options] INPUT...\n"
	"Make one file to attach to a bug report: the page, the Markdown report and the\n"
	"dumps. If those are too large, it keeps the culprit's and one of each kind.\n"
	"Any unzip opens it, and it is an INPUT for every command.\n";

struct bundle_settings {
	const char *path;
	bool force, no_dumps;
	unsigned megabytes;
	struct gather_options content;
};

static void settings_deinit(struct bundle_settings *settings)
{
	sources_deinit(&settings->content.sources);
}

TEXT_OPTION(set_output, struct bundle_settings, path)
FLAG_OPTION(set_force, struct bundle_settings, force)
FLAG_OPTION(set_no_dumps, struct bundle_settings, no_dumps)
PARSED_OPTION(set_size, struct bundle_settings, parse_count(value, MB, &settings->megabytes))
PARSED_OPTION(add_source_folder, struct bundle_settings,
	      sources_add_folder(&settings->content.sources, value))

static const struct option_spec options[] = {
	{ "output", 'o', "FILE", set_output, "where to write it; - is stdout" },
	{ "force", 0, NULL, set_force, "replace FILE if it exists, unless it is an input" },
	{ "no-dumps", 0, NULL, set_no_dumps,
	  "leave out the dumps, and with them your GPU code,\nregisters and memory" },
	{ "source-dir", 0, "DIR", add_source_folder,
	  "add the culprit's source lines from DIR; may be\nrepeated" },
	{ "max-size", 0, "MB", set_size, "the size to stay within (25, as GitHub allows)" },
	{ 0 },
};

struct bundle_zip {
	struct archive *archive;
	struct outfile file;
	uint64_t size;
};

static void zip_deinit(struct bundle_zip *zip)
{
	archive_write_fail(zip->archive);
	archive_write_free(zip->archive);
	outfile_close(&zip->file);
}

static la_ssize_t write_zip(struct archive *archive, void *context, const void *data, size_t size)
{
	struct bundle_zip *zip = context;
	CLEANUP(error_destroy_at) struct error *error = outfile_write(&zip->file, data, size);

	zip->size += size;
	if (error)
		archive_set_error(archive, error->code, "%s", error->message);
	return error ? -1 : (la_ssize_t)size;
}

static struct error *add_report(struct bundle_zip *zip, const char *name, page_writer *write,
				const struct node *document)
{
	AUTO_FREE char *text = page_text((struct page){ 0 }, write, document);

	return pack_member(zip->archive, name, text, strlen(text));
}

static struct error *add_readme(struct bundle_zip *zip, struct job *job,
				const struct bundle_contents *contents)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = must_exist(open_memstream(&text, &size));

	fputs("This is a hung job, as shmemanalyze " SHMEM_VERSION
	      " saw it. Start with report.html.\n"
	      "For more, give shmemanalyze the zip file as it is: `shmemanalyze sql FILE.zip`.\n\n",
	      out);
	bundle_contents_describe(job, contents, out);
	if (fclose(out))
		return error_errno("laying out the README");
	return pack_member(zip->archive, "README.txt", text, size);
}

static void tell_sender(const struct bundle_settings *settings, const struct bundle_zip *zip,
			struct job *job, const struct bundle_contents *contents)
{
	FILE *out = strcmp(settings->path, "-") == 0 ? stderr : stdout;
	AUTO_FREE char *name = text_printable(zip->file.path);

	fprintf(out, "Wrote %s (%s).\n", name, text_of_size(zip->size).text);
	bundle_contents_describe(job, contents, out);
	if (zip->size > (uint64_t)settings->megabytes * MB)
		fprintf(out, "Even so it is larger than %u MB.\n", settings->megabytes);
	if (contents->kept_count)
		fputs("--no-dumps leaves the dumps out.\n", out);
}

static struct error *write_bundle(const struct bundle_settings *settings, struct bundle_zip *zip,
				  struct job *job, const struct node *document)
{
	CLEANUP(bundle_contents_deinit)
	struct bundle_contents contents = { .quotes_source =
						    settings->content.sources.folders.count };

	archive_write_set_format_zip(zip->archive);
	archive_write_set_bytes_per_block(zip->archive, 0);
	archive_write_open(zip->archive, zip, NULL, write_zip, NULL);
	TRY(add_report(zip, "report.html", write_html, document));
	TRY(add_report(zip, "report.md", write_markdown, document));

	int64_t room = (int64_t)settings->megabytes * MB - (int64_t)zip->size - TRAILER_SIZE;

	TRY(bundle_contents_pack(job, settings->no_dumps ? 0 : (uint64_t)MAX(room, 1), &contents));
	TRY(add_readme(zip, job, &contents));
	archive_write_zip_set_compression_store(zip->archive);
	TRY(pack_member(zip->archive, BUNDLED_DUMPS, contents.archive.bytes,
			contents.archive.size));
	if (archive_write_close(zip->archive))
		return error_new("%s", archive_error_string(zip->archive) ?: "packing failed");
	TRY(outfile_publish(&zip->file));
	tell_sender(settings, zip, job, &contents);
	return NULL;
}

static struct error *run(struct invocation *call)
{
	CLEANUP(settings_deinit)
	struct bundle_settings settings = { .megabytes = DEFAULT_MB,
					    .content = { .processes = true, .workgroups = true } };
	CLEANUP(zip_deinit) struct bundle_zip zip = { .archive = must_exist(archive_write_new()) };
	CLEANUP(document_destroy_at) struct node *document = NULL;

	command_parse(call, options, &settings);
	if (!settings.path)
		command_bad_usage(call, "name the bundle with -o FILE.zip");
	if (is_named_like_an_archive(settings.path) &&
	    strcasecmp(strrchr(settings.path, '.'), ".zip") != 0)
		command_bad_usage(call, "a bundle is a zip file, so name it FILE.zip");
	TRY(output_file_open_binary(settings.path, "a bundle", true, settings.force, &zip.file));
	TRY(command_load_job(call, call->arguments, call->argument_count, &call->job));
	supervisor_end(gather(call->job->db, &settings.content, &document));
	if (!zip.file.is_stream && job_reads_file(call->job, settings.path))
		return error_new("%s is an input, and a bundle never replaces one", settings.path);
	return write_bundle(&settings, &zip, call->job, document);
}

const struct command bundle_command = {
	.name = "bundle",
	.summary = "make one file to attach to a bug report",
	.usage = usage,
	.run = run,
};
