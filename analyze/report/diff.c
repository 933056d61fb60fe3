#include "analyze/report/diff.h"

#include <string.h>

#include "analyze/db/embedded.h"
#include "analyze/report/functions.h"
#include "analyze/report/gather.h"
#include "analyze/report/template.h"
#include "schema/base/text.h"

enum { LINE_LIMIT = 10 };

struct db *hangs_create(void)
{
	struct db *hangs = db_create();

	add_functions(hangs->handle, report_functions);
	db_exec(hangs, "%s", embedded_text(ASSETS "diff/tables.sql"));
	return hangs;
}

/* Where one input holds several jobs, each goes by the folder or file in it that has its dumps. */
static void name_jobs(struct db *hangs, size_t position, const char *input, struct db *job_db)
{
	each_row(
		row, job_db,
		"SELECT round_id, min(source), max(source) FROM activities JOIN snapshots USING (snapshot_id) "
		"WHERE (SELECT count(*) FROM verdicts) > 1 GROUP BY round_id") {
		const char *first = row_text(&row, 1) ?: "", *last = row_text(&row, 2) ?: "";
		size_t shared = 0;

		for (size_t i = 0; first[i] && first[i] == last[i]; i++)
			shared = first[i] == '/' ? i : shared;

		AUTO_FREE char *name =
			must_exist(strndup(first, strcmp(first, last) ? shared : strlen(first)));

		if (text_starts_with(name, input))
			db_int(hangs,
			       "UPDATE traits SET input = ? WHERE position = ? AND round_id = ?",
			       SQL_TEXT(name), SQL_INT(position), SQL_INT(row_int(&row, 0)));
	}
}

struct error *hangs_add(struct db *hangs, size_t position, const char *input, struct db *job_db)
{
	/* Stacks and builds are compared only if there are two hangs in all. */
	bool with_stacks =
		db_int(hangs, "SELECT count(*) < 2 FROM traits WHERE aspect = 'verdict'");

	gather_selection(job_db);
	each_row(row, job_db, embedded_text(ASSETS "traits.sql"), SQL_INT(with_stacks))
		db_int(hangs, "INSERT INTO traits VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		       SQL_INT(position), SQL_TEXT(input), SQL_INT(row_int(&row, 0)),
		       SQL_TEXT(row_text(&row, 1)), SQL_TEXT(row_text(&row, 2)),
		       SQL_TEXT(row_text(&row, 3)), SQL_TEXT(row_text(&row, 4)),
		       SQL_INT(row_int(&row, 5)));
	name_jobs(hangs, position, input, job_db);
	return error_wrap(db_check(job_db), "reading the hang");
}

struct error *hangs_compare(struct db *hangs, struct node **document)
{
	CLEANUP(document_destroy_at) struct node *root = document_create();

	TRY(gather_queries(hangs, ASSETS "diff/", root));
	if (!field(root, "signatures")->count)
		return error_new("no hang could be loaded");
	*document = TAKE(root);
	return NULL;
}

/* Compares the field NAME of the two hangs. SAME names the flag that says whether they agree. */
static void put_aspect(const struct page *page, const struct node *comparison, const char *title,
		       const char *name, const char *same)
{
	const struct node *hangs = field(comparison, "hangs");
	const char *a = field(hangs->first, name)->text, *b = field(hangs->last, name)->text;

	if (field_number(comparison, same))
		fprintf(page->out, "  %-16s the same: %s\n", title, a);
	else if (a || b)
		fprintf(page->out, "  %-16s A: %s;  B: %s\n", title, a ?: "none", b ?: "none");
}

static void put_stacks(const struct page *page, const struct node *comparison, const char *title,
		       bool in_a, bool in_b)
{
	size_t count = 0;

	each_item(stack, comparison, "stacks") {
		if (field_is_set(stack, "who_a") != in_a || field_is_set(stack, "who_b") != in_b)
			continue;
		if (!count)
			put(page, stack, title);
		if (!within_limit(page, &count, LINE_LIMIT))
			continue;
		put(page, stack, in_a ? "  {place_a}" : "  {place_b}");
		if (in_a && in_b && !field_is(stack, "place_a", field_text(stack, "place_b")))
			put(page, stack, ", in B {place_b}");
		put(page, stack, "\n  «  A: {who_a}»«  B: {who_b}»  <dim>{functions}</>\n");
	}
	put_rest(page, count, LINE_LIMIT);
}

static void put_builds(const struct page *page, const struct node *comparison)
{
	size_t count = 0;

	put(page, comparison, "\n<cyan>=== Builds ===</>\n");
	each_item(build, comparison, "builds")
		if (within_limit(page, &count, LINE_LIMIT))
			put(page, build,
			    !field_is_set(build, "build_a") ?
				    "  {name}: only in B\n" :
			    !field_is_set(build, "build_b") ?
				    "  {name}: only in A\n" :
				    "  <yellow>{name} differs.</> A: {build_a};  B: {build_b}\n");
	put_rest(page, count, LINE_LIMIT);
	put(page, comparison, "  {same_builds} file(s) have the same build in both.\n");
}

static void put_pair(const struct page *page, const struct node *comparison)
{
	put(page, comparison,
	    !field_is_set(comparison, "has_same_signature") ?
		    "<bold>They are not both hangs.</>\n" :
	    field_number(comparison, "has_same_signature") ?
		    "<bold>The two hangs have the same signature.</>\n" :
		    "<bold>The two hangs have different signatures.</>\n");
	each_item(hang, comparison, "hangs")
		put(page, hang,
		    "\n<bold>{name}: {input}</> ({process_count} process(es)«, job {job}»«, {time}»)\n"
		    "  {summary}\n«  <dim>{signed}</>\n»");
	putc('\n', page->out);
	put_aspect(page, comparison, "Signature", "signature", "has_same_signature");
	put_aspect(page, comparison, "Culprit", "culprit", "has_same_culprit");
	put_aspect(page, comparison, "Culprit's host", "culprit_hosts", "has_same_culprit_hosts");
	put(page, comparison,
	    "«  Hosts of both    {shared_hosts}\n»«  Hosts only of A  {hosts_only_in_a}\n»"
	    "«  Hosts only of B  {hosts_only_in_b}\n»");
	put_stacks(page, comparison, "\n<cyan>=== Stacks Only in A ===</>\n", true, false);
	put_stacks(page, comparison, "\n<cyan>=== Stacks Only in B ===</>\n", false, true);
	put_stacks(page, comparison, "\n<cyan>=== Stacks in Both ===</>\n", true, true);
	put_builds(page, comparison);
}

static void put_listing(const struct page *page, const struct node *document)
{
	each_item(signature, document, "signatures") {
		put(page, signature,
		    field_is_set(signature, "signature") ?
			    "<bold>--- {count} hang(s): {signature} ({signed}) ---</>\n  {summary}\n" :
			    "<bold>--- {count} job(s) with no signature ---</>\n");
		put_list(page, field(signature, "hangs"), LINE_LIMIT,
			 "    {input}«, job {job}»«, {time}»«: {culprit}»« on {culprit_hosts}»\n");
		putc('\n', page->out);
	}
	put(page, document, "<cyan>=== Recurring Hosts ===</>\n");
	put_list(page, field(document, "recurring_hosts"), LINE_LIMIT,
		 "  {host}: in {hang_count} hangs, with a culprit in {culprit_count}\n");
	if (!field(document, "recurring_hosts")->count)
		fputs("  No host is in two of the hangs.\n", page->out);
}

void write_diff(const struct page *page, const struct node *document)
{
	if (field_is_set(document, "comparison"))
		put_pair(page, field(document, "comparison"));
	else
		put_listing(page, document);
}
