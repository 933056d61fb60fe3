/* The sections that follow the groups. */
#include "analyze/report/text.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/bits.h"

enum { LIST_LIMIT = 8 };

/* A section with a template for each item. An empty list has none. */
static void put_section(const struct page *page, const struct node *list, const char *title,
			const char *template)
{
	if (!list->first)
		return;
	put(page, list, title);
	put_list(page, list, LIST_LIMIT, template);
	if (field_number(list->first, "total") > (int64_t)list->count)
		put(page, list->first, "  ({total} in all; SQL has the rest)\n");
	putc('\n', page->out);
}

static const char *misuse_title(const struct node *finding)
{
	if (field_is(finding, "kind", "split_workgroup"))
		return "non-collective _wg call";
	if (field_is(finding, "kind", "wave_argument_mismatch"))
		return "parameter mismatch« in {call}»";
	if (field_is(finding, "kind", "lane_argument_mismatch"))
		return "lane parameter mismatch« in {call}»";
	return "misused call« of {call}»";
}

/* Misused GPU calls. Returns how many faults there are. */
static uint64_t put_misuses(const struct page *page, const struct node *report)
{
	uint64_t faults = 0;
	size_t count = 0;

	each_item(finding, report, "findings") {
		if (!field_is(finding, "area", "usage") || !field_is_set(finding, "group_id"))
			continue;
		if (!count)
			put(page, report, "<cyan>=== Collective API Usage Issues ===</>\n");
		faults += (uint64_t)field_number(finding, "count");
		if (!within_limit(page, &count, LIST_LIMIT))
			continue;
		put(page, finding, "<red>[BAD] «WG {workgroup} — »");
		put(page, finding, misuse_title(finding));
		put(page, finding,
		    field_is(finding, "certainty", "shown") ? "</>\n" : "</> (suspected)\n");
		put(page, finding,
		    "«  Differing parameter(s): {argument}\n»  {message}\n  {evidence}\n");
	}
	put_rest(page, count, LIST_LIMIT);
	if (count)
		putc('\n', page->out);
	return faults;
}

static void put_counters(const struct page *page, const struct node *stats, const char *side,
			 const char *title)
{
	size_t width = 0;

	each_item(counter, stats, "counters")
		if (field_is(counter, "side", side))
			width = MAX(width, strlen(field_text(counter, "name")));
	fprintf(page->out, width ? "  %s:\n" : "  %s: (all zero)\n", title);
	each_item(counter, stats, "counters") {
		if (!field_is(counter, "side", side))
			continue;
		fprintf(page->out, "    %-*s  ", (int)width, field_text(counter, "name"));
		put(page, counter,
		    field_number(counter, "is_complete") ? "{value}" : "at least {value}");
		put(page, counter, "«{?default_value} ({default_value} in the default context)»\n");
	}
}

static const char *stats_note(const struct node *stats)
{
	if (field_is(stats, "status", "present"))
		return "counters reflect activity since process start";
	if (field_is(stats, "status", "no profile"))
		return "library built without -DPROFILE=ON, so it counts nothing";
	if (field_is(stats, "status", "no debug info"))
		return "library built without debug info, so its counters cannot be found";
	if (field_is(stats, "status", "no library"))
		return "no rocSHMEM library was found";
	return "the counters could not be read";
}

static void put_stats(const struct page *page, const struct node *report)
{
	size_t count = 0;

	if (!field(report, "stats")->count)
		return;
	put(page, report, "<cyan>=== rocSHMEM Stats ===</>\n");
	each_item(stats, report, "stats") {
		if (!within_limit(page, &count, LIST_LIMIT))
			continue;
		fprintf(page->out, "  %s\n  (%s)\n", field_text(stats, "who"), stats_note(stats));
		if (field_is(stats, "status", "present")) {
			put_counters(page, stats, "device", "Device");
			put_counters(page, stats, "host", "Host");
		}
	}
	put_rest(page, count, LIST_LIMIT);
	putc('\n', page->out);
	put_section(page, field(report, "groups"), "<cyan>=== Wave Stats ===</>\n",
		    "  Group {id}: {wave_count} wave(s), {workgroup_count} workgroup(s), "
		    "{active_lanes} active lane(s), {process_count} process(es)\n");
}

static void put_queues(const struct page *page, const struct node *report)
{
	bool are_many = field(report, "queue_pairs")->count > LIST_LIMIT;

	if (are_many)
		put_section(page, field(report, "stalled_links"),
			    "<cyan>=== Unfinished Queue Pairs ===</>\n",
			    "  {who}« to {peers}»: {count} pair(s) ({nic})«{?is_locked}, locked»"
			    "«; {operation}»«; <red>failed</>: {error}»\n");
	if (!are_many || page->all)
		put_section(
			page, field(report, "queue_pairs"),
			are_many ? "" : "<cyan>=== Unfinished Queue Pairs ===</>\n",
			"  {process} qp[{pair_id}] ({nic})« to PE {peer}»: posted {posted}«, "
			"doorbell {doorbell}», completed {completed}«{?is_locked}, locked»"
			"«; {operation}»« to {target}»«{?has_failed}; <red>failed</>»«: {error}»\n");
	put_section(page, field(report, "commands"), "<cyan>=== Pending Host Commands ===</>\n",
		    "  {process} ring {ring_id}, command {position}: {command}« to PE {target_pe}»"
		    "« at {destination}»«, size {size}»; {stage}\n");
	put_section(page, field(report, "messages"), "<cyan>=== MPI Message Queues ===</>\n",
		    "  {who}: {count} x {_noun}« {_preposition} {peer}»«, tag {tag}»"
		    "«, on {communicator}»\n");
	put_section(
		page, field(report, "dispatches"),
		"<cyan>=== Running and Queued Dispatches ===</>\n",
		"  {who}: {count} x {type}« {kernel}» on queue {queues}« (packet {_only_packet})»"
		"«, grid {grid}, workgroup {workgroup}»"
		"«; {resident_workgroups} of {grid_workgroups} workgroup(s) on the GPU»\n"
		"«    <dim>in {first_process}: {arguments}</>\n»"
		"«    <dim>in {first_process} it waits for the signal(s) {signals}</>\n»");
}

void put_details(const struct page *page, const struct node *report)
{
	uint64_t misuses = put_misuses(page, report);

	put_section(page, field(report, "unmade_checks"), "<cyan>=== Checks Not Made ===</>\n",
		    "  {message}\n");
	put_queues(page, report);
	put_stats(page, report);
	put_section(page, field(report, "problems"), "<cyan>=== Problems ===</>\n",
		    "  {who}«{?is_earlier}, in an earlier sample» ({part}): {message}\n");
	put(page, report, "<cyan>=== Summary ===</>\n");
	if (field_number(report, "has_rocshmem"))
		put(page, field(report, "totals"),
		    "  {library_waves} wavefront(s) inside rocSHMEM\n"
		    "  {other_waves} wavefront(s) in user code / other\n");
	if (misuses)
		fprintf(page->out, "  %" PRIu64 " collective API issue(s) detected\n", misuses);
	put(page, field(report, "verdict"), "«  Signature: <bold>{signature}</> ({signed})\n»");
}

void put_closing(const struct page *page, const struct node *document)
{
	put_other_reports(page, document);
	put_section(page, field(document, "failed_inputs"), "\n<cyan>=== Failed Inputs ===</>\n",
		    "  {message}\n");
}
