/* The input is a file for shmemanalyze: a dump, a core, a log or a saved database. It is loaded and
 * checked, and its report is laid out in every format. */
#include <string.h>
#include <unistd.h>

#include "analyze/db/load/job.h"
#include "analyze/input/archives.h"
#include "analyze/report/format.h"
#include "analyze/report/gather.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

size_t fuzz_changed_runs = 40;

static void lay_out(const struct node *document)
{
	static void (*const formats[])(const struct page *, const struct node *) = {
		write_text, write_markdown, write_json, write_dot, write_html,
	};
	AUTO_FREE char *text = NULL;
	size_t size;
	struct page page = { .out = must_exist(open_memstream(&text, &size)) };

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		formats[i](&page, document);
	if (fclose(page.out) || memchr(text, '\033', size))
		abort();
}

static struct error *report(char *path)
{
	static const struct job_options options;
	struct gather_options everything = { .stats = true, .processes = true, .workgroups = true };
	CLEANUP(job_close_at) struct job *job = NULL;
	CLEANUP(document_destroy_at) struct node *document = NULL;
	struct inputs inputs = { 0 };

	inputs_find(&path, 1, &inputs);
	inputs_unpack(&inputs);
	TRY(job_open(&inputs, &options, error_destroy, &job));
	TRY(gather(job->db, &everything, &document));
	lay_out(document);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/fuzz-load-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	AUTO_CLOSE int fd = mkstemp(path);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	error_destroy(report(path));
	unlink(path);
	return 0;
}
