#include "analyze/commands/bundle/contents.h"

#include "analyze/commands/bundle/pack.h"
#include "analyze/db/saved.h"
#include "analyze/input/offers.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"

enum { LISTED_LIMIT = 16 };

/* Orders the dumps for a bundle that cannot hold them all. The telling ones come first: each
 * culprit's, and one for each set of processes that are in the same state at the same place. */
static const char dumps_by_worth[] =
	"SELECT snapshot_id, is_latest AND (is_blamed OR place = 1) AS is_telling FROM ("
	"  SELECT *, row_number() OVER (PARTITION BY round_id, is_blamed, state, fault_key, group_id"
	"                               ORDER BY pe IS NULL, pe, snapshot_id) AS place"
	"  FROM (SELECT s.snapshot_id, m.round_id, m.pe, a.state, a.fault_key, a.group_id, is_latest,"
	"          EXISTS (SELECT 1 FROM blamed b"
	"                  WHERE b.round_id = m.round_id AND b.pe = m.pe) AS is_blamed"
	"        FROM snapshots s LEFT JOIN round_members m USING (snapshot_id)"
	"        LEFT JOIN rounds r ON r.round_id = m.round_id"
	"        LEFT JOIN activities a ON a.snapshot_id = s.snapshot_id))"
	"ORDER BY is_telling DESC, place > 1, is_blamed DESC, snapshot_id";

static struct error *list_dumps(struct job *job, struct bundle_contents *contents)
{
	each_row(row, job->db, dumps_by_worth) {
		const struct input *input = job_input(job, row_int(&row, 0));

		contents->has_database |= !input;
		if (!input || input->is_earlier_look)
			continue;
		vec_push(&contents->dumps, input);
		vec_push(&contents->snapshot_ids, row_int(&row, 0));
		contents->telling_count += row_int(&row, 1) != 0;
	}
	return db_check(job->db);
}

/* Other tools' cores hold no host code, and perhaps no GPU code. */
static bool used_local_files(struct job *job)
{
	return search_has_offers(job->search) ||
	       db_int(job->db,
		      "SELECT 1 FROM snapshots JOIN threads USING (snapshot_id) WHERE memory_level IS NULL "
		      "UNION ALL SELECT 1 FROM code_objects "
		      "WHERE origin NOT IN ('dump', 'memory', 'loaded segments') LIMIT 1");
}

static struct error *save_database(struct job *job, struct spooled *saved)
{
	CLEANUP(outfile_close) struct outfile spool = { 0 };

	TRY(spool_open(&spool));
	TRY(saved_write(job->db, &spool));
	return spool_map(spool.fd, spool.path, saved);
}

/* Packs the database, and then the first *COUNT dumps. *COUNT gets how many fit. */
static struct error *pack_with_database(struct bundle_contents *contents, struct spooled saved,
					size_t *count, uint64_t size_limit)
{
	const struct input database = { "job.db", saved.bytes, .size = saved.size };
	AUTO_FREE const struct input **files = xcalloc(*count + 1, sizeof(struct input *));
	size_t packed = *count + 1;

	files[0] = &database;
	for (size_t i = 0; i < *count; i++)
		files[i + 1] = contents->dumps.items[i];
	TRY(pack_files(files, &packed, size_limit, &contents->archive));
	*count = packed - (packed > 0);
	return NULL;
}

struct error *bundle_contents_pack(struct job *job, uint64_t size_limit,
				   struct bundle_contents *contents)
{
	CLEANUP(spooled_deinit) struct spooled saved = { 0 };
	size_t *kept = &contents->kept_count;

	contents->used_local_files = used_local_files(job);
	contents->has_database = contents->used_local_files;
	TRY(list_dumps(job, contents));
	*kept = size_limit ? contents->dumps.count : 0;
	if (*kept && !contents->has_database)
		TRY(pack_files(contents->dumps.items, kept, size_limit, &contents->archive));
	if (contents->archive.bytes)
		return NULL;
	TRY(save_database(job, &saved));
	if (*kept && contents->has_database)
		TRY(pack_with_database(contents, saved, kept, size_limit));
	contents->has_database = true;
	if (contents->archive.bytes)
		return NULL;
	if (size_limit && contents->dumps.count) {
		*kept = MAX(contents->telling_count, 1);
		TRY(pack_with_database(contents, saved, kept, size_limit));
		*kept = MAX(*kept, 1);
	}
	return contents->archive.bytes ? NULL :
					 pack_with_database(contents, saved, kept, UINT64_MAX);
}

static void list_kept(struct job *job, const struct bundle_contents *contents, FILE *out)
{
	for (size_t i = 0; i < MIN(contents->kept_count, LISTED_LIMIT); i++) {
		each_row(row, job->db, "SELECT label FROM round_members WHERE snapshot_id = ?",
			 SQL_INT(contents->snapshot_ids.items[i])) {
			AUTO_FREE char *label = text_printable(row_text(&row, 0) ?: "?");

			fprintf(out, "%s%s", i ? ", " : "", label);
		}
	}
	if (contents->kept_count > LISTED_LIMIT)
		fprintf(out, " and %zu more", contents->kept_count - LISTED_LIMIT);
}

static void describe_dumps(struct job *job, const struct bundle_contents *contents, FILE *out)
{
	size_t kept = contents->kept_count, all = contents->dumps.count;

	fputs("It holds the page (report.html), the Markdown report (report.md) and, in dumps.tar.zst,\n",
	      out);
	if (!kept) {
		fputs("a database of the job. It holds no dumps.\n", out);
	} else if (kept == all) {
		fprintf(out, "%s%zu dump%s%s.\n", kept > 1 ? "all " : "", kept, kept > 1 ? "s" : "",
			contents->has_database ? " and a database of the job" : "");
	} else {
		fprintf(out,
			"a database of the whole job and %zu of its %zu dumps, since not all fit.\n%s: ",
			kept, all,
			kept >= contents->telling_count ?
				"They are those of any culprit and of one process of each kind" :
				"Any culprit comes first, but not every kind of process has one");
		list_kept(job, contents, out);
		fputs(".\n", out);
	}
	if (kept && contents->used_local_files)
		fputs("It lacks the job's binaries and debug files, so its dumps may give poorer stacks than\n"
		      "the page. The database has the page's: `tar -xf dumps.tar.zst dumps/job.db`.\n",
		      out);
}

void bundle_contents_describe(struct job *job, const struct bundle_contents *contents, FILE *out)
{
	/* Another tool's core records no --memory level, so it counts as `all`. */
	static const char level_of[] =
		"SELECT CASE memory_level WHEN 'minimal' THEN 0 WHEN 'stacks' THEN 1 "
		"WHEN 'heap' THEN 2 ELSE 3 END FROM snapshots WHERE snapshot_id = ?";
	static const char *const host_memory[] = {
		"no host stacks or heap, and no command line, beyond what --include named",
		"the host's STACKS, with every local variable",
		"the host's STACKS, with every local variable, and the SYMMETRIC HEAP",
		"ALL of a process's MEMORY, with its environment, command line and any passwords",
	};
	int64_t level = 0;
	bool has_gpu_core = false;

	describe_dumps(job, contents, out);
	fputs("Nothing is anonymised. It reveals:\n"
	      "  - host names, pids, the job's id, paths, and the launcher's and GPU libraries' variables\n"
	      "  - backtraces, with their functions, files, lines and arguments, and the polled words\n",
	      out);
	if (contents->quotes_source)
		fputs("  - a few lines of source around each culprit, from --source-dir\n", out);
	for (size_t i = 0; i < contents->kept_count; i++) {
		int64_t own = db_int(job->db, level_of, SQL_INT(contents->snapshot_ids.items[i]));

		level = MAX(level, own);
		has_gpu_core |= contents->dumps.items[i]->gpu_half != NULL;
	}
	if (contents->kept_count)
		fprintf(out, "  - registers, any GPU code in use, whole, and %s\n  - %s\n",
			has_gpu_core || level == COUNT_OF(host_memory) - 1 ?
				"perhaps ALL of the GPU's memory" :
				"GPU memory around pointers",
			host_memory[level]);
}

void bundle_contents_deinit(struct bundle_contents *contents)
{
	free(contents->dumps.items);
	free(contents->snapshot_ids.items);
	spooled_deinit(&contents->archive);
}
