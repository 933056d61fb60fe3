/* The first screen. Its lists have a fixed length, whatever the size of the job. */
#include "analyze/report/text.h"

#include <string.h>

#include "schema/base/bits.h"

enum { FINDING_LIMIT = 3, EDGE_LIMIT = 8, CLASS_LIMIT = 6, LABEL_WIDTH_LIMIT = 24 };

static void put_gaps(const struct page *page, const struct node *report)
{
	size_t failed = field(report->parent->parent, "failed_inputs")->count;
	size_t problems = field(report, "problems")->count;
	long before = ftell(page->out);

	if (report->parent->count > 1) {
		fprintf(page->out, "This is report %zu of %zu", report->index + 1,
			report->parent->count);
		put(page, report, ", of {process_count} process(es)« of job {job}»« at {time}».\n");
	}
	put(page, report,
	    "«<yellow>No dump of {missing_pes}.</>\n»"
	    "«<yellow>Several processes claim to be {repeated_pes}.</>\n»");
	if (failed)
		fprintf(page->out, "%zu input(s) could not be loaded; see Failed Inputs.\n",
			failed);
	if (problems)
		fprintf(page->out, "The dumps have %zu problem(s); see Problems.\n", problems);
	if (report == report->parent->first)
		each_item(note, report->parent->parent, "notes")
			put(page, note, "{message}\n");
	if (ftell(page->out) > before)
		putc('\n', page->out);
}

static void put_findings(const struct page *page, const struct node *report, const char *certainty,
			 const char *title)
{
	size_t count = 0;

	each_item(finding, report, "findings") {
		if (field_number(finding, "is_verdict") ||
		    !field_is(finding, "certainty", certainty))
			continue;
		if (!count)
			put(page, report, title);
		if (within_limit(page, &count, FINDING_LIMIT))
			put(page, finding, "  {message}\n    <dim>{evidence}</>\n");
	}
	put_rest(page, count, FINDING_LIMIT);
	if (count)
		putc('\n', page->out);
}

static void put_reason(const struct page *page, const struct node *edge)
{
	put(page, edge,
	    field_is(edge, "certainty", "shown") ? "  <dim>({reason})</>\n" :
						   "  <dim>({reason}; suspected)</>\n");
}

static void put_roots(const struct page *page, const struct node *report)
{
	size_t count = 0;

	each_item(node, report, "nodes") {
		if (field_number(node, "is_root") && within_limit(page, &count, EDGE_LIMIT))
			put(page, node,
			    field_is(node, "kind", "no dump") ? "  Root: {label} (no dump)\n" :
								"  Root: <red>{label}</>\n");
	}
	put_rest(page, count, EDGE_LIMIT);
}

static void put_graph(const struct page *page, const struct node *report)
{
	size_t count = 0;

	if (!field(report, "_links")->count && !field(report, "chain")->count)
		return;
	put(page, report, "<cyan>=== Who Waits for Whom ===</>\n");
	if (!field_is(field(report, "verdict"), "outcome", "none"))
		put_roots(page, report);
	each_item(link, report, "_links") {
		if (!within_limit(page, &count, EDGE_LIMIT))
			continue;
		put(page, link, "  «{callers} -> »{waiter} -> {awaited}");
		put_reason(page, link);
	}
	put_rest(page, count, EDGE_LIMIT);
	each_item(actor, report, "chain") {
		if (!field_is_set(actor, "awaited"))
			continue;
		put(page, actor, "  {label} -> {awaited_label}");
		put_reason(page, actor);
	}
	putc('\n', page->out);
}

static const char *class_template(const struct node *class, bool has_gpu)
{
	static const struct {
		const char *state, *template;
	} templates[] = {
		{ "host", "(no GPU threads found)«; on the host in {place}»" },
		{ "unseen", "(GPU state not in the dump)«; on the host in {place}»" },
		{ "stopped",
		  "<red>{place_waves} {^_wave_abbreviation}(s) in {place}</>; a wave has faulted or trapped" },
		{ "running", "{place_waves} {^_wave_abbreviation}(s) in {place}; running" },
		{ "endless",
		  "{place_waves} {^_wave_abbreviation}(s) in <bold>{place}</>; in an endless loop" },
		{ "satisfied",
		  "{place_waves} {^_wave_abbreviation}(s) in {place}; the awaited condition holds" },
	};

	if (!has_gpu)
		return "«in <bold>{place}</>»«{?is_moving}; making progress»";
	for (size_t i = 0; i < COUNT_OF(templates); i++)
		if (field_is(class, "state", templates[i].state))
			return templates[i].template;
	return "{place_waves} {^_wave_abbreviation}(s) in <bold>{place}</>«{?is_moving}; making progress»";
}

static void put_classes(const struct page *page, const struct node *report)
{
	bool has_gpu = field_number(report, "has_gpu") || field_number(report, "has_rocshmem");
	size_t count = 0, width = 0;

	each_item(class, report, "_classes")
		width = MAX(width, strlen(field_text(class, "label")));
	put(page, report, "<cyan>=== Attach and Analyze Summary ===</>\n");
	each_item(class, report, "_classes") {
		if (!within_limit(page, &count, CLASS_LIMIT))
			continue;
		fprintf(page->out, "  %-*s  ", (int)MIN(width, (size_t)LABEL_WIDTH_LIMIT),
			field_text(class, "label"));
		if (has_gpu)
			fprintf(page->out, "groups=%-3s ", field_text(class, "group_count"));
		put(page, class, class_template(class, has_gpu));
		put(page, class, "«{?is_helper} <dim>(helper)</>»");
		putc('\n', page->out);
	}
	put_rest(page, count, CLASS_LIMIT);
	putc('\n', page->out);
}

static void put_operations(const struct page *page, const struct node *report)
{
	size_t count = 0;

	if (!field(report, "operations")->count)
		return;
	put(page, report, "<cyan>=== Operations by Communicator ===</>\n");
	each_item(operation, report, "operations") {
		if (!within_limit(page, &count, EDGE_LIMIT))
			continue;
		put(page, operation,
		    "  Communicator {communicator}, rank(s) {ranks} of {size}« ({who})»: ");
		put(page, operation,
		    field_is_set(operation, "operation") ? "{operation}\n" :
		    field_number(operation, "has_dump")	 ? "<red>no kernel is running</>\n" :
							   "no dump\n");
	}
	put_rest(page, count, EDGE_LIMIT);
	putc('\n', page->out);
}

static bool shares_line(const struct node *movement, const struct node *next)
{
	return next && !field_number(movement, "has_moved") &&
	       field_is(next, "who", field_text(movement, "who"));
}

static void put_movements(const struct page *page, const struct node *report)
{
	const struct node *first = field(report, "movements")->first;
	bool continues = false;
	size_t count = 0;

	if (!first)
		return;
	put(page, first, "<cyan>=== Since the Earlier Sample« ({interval_ms} ms before)» ===</>\n");
	each_item(movement, report, "movements") {
		if (!continues && !within_limit(page, &count, CLASS_LIMIT))
			continue;
		if (field_number(movement, "has_moved"))
			put(page, movement, "  <green>Moved</> in {who}: {subject}« ({example})»");
		else
			put(page, movement,
			    continues ? ", {subject}" : "  Unchanged in {who}: {subject}");
		continues = shares_line(movement, movement->next);
		if (!continues)
			putc('\n', page->out);
	}
	put_rest(page, count, CLASS_LIMIT);
	putc('\n', page->out);
}

void put_overview(const struct page *page, const struct node *report)
{
	put_gaps(page, report);
	put_culprit(page, report);
	put_findings(page, report, "shown", "<cyan>=== Also Shown ===</>\n");
	put_findings(page, report, "suspected", "<cyan>=== Also Suspected ===</>\n");
	put_graph(page, report);
	put_classes(page, report);
	put_operations(page, report);
	put_movements(page, report);
}
