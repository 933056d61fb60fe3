#include "analyze/report/text.h"

enum { REPORT_LIMIT = 3, OTHER_LIMIT = 20 };

static void put_summary(const struct page *page, const struct node *verdict)
{
	if (field_is(verdict, "outcome", "suspected"))
		put(page, verdict, "<yellow>Suspected:</> ");
	put(page, verdict, "<bold>{summary}</>\n");
}

bool is_listed_in_full(const struct page *page, const struct node *report)
{
	return page->all || report->index < REPORT_LIMIT;
}

void put_other_reports(const struct page *page, const struct node *document)
{
	size_t count = 0;

	each_item(report, document, "reports") {
		if (is_listed_in_full(page, report))
			continue;
		if (!count)
			put(page, report, "\n<cyan>=== Other Reports ===</>\n");
		if (!within_limit(page, &count, OTHER_LIMIT))
			continue;
		put(page, report, "  {process_count} process(es)« of job {job}»« at {time}»: ");
		put_summary(page, field(report, "verdict"));
	}
	put_rest(page, count, OTHER_LIMIT);
}

void write_text(const struct page *page, const struct node *document)
{
	each_item(report, document, "reports") {
		const struct node *verdict = field(report, "verdict");

		if (!is_listed_in_full(page, report))
			break;
		if (report->index)
			put(page, report,
			    "\n<bold>=================== Next Report ===================</>\n\n");
		put_summary(page, verdict);
		put(page, verdict, "{detail}\n\n«<green>Next:</> {advice}\n\n»");
		put_overview(page, report);
		put_wave_groups(page, report);
		put_thread_groups(page, report);
		put_details(page, report);
		/* On a terminal, the first lines have scrolled away by now. */
		put(page, verdict, "  Verdict: ");
		put_summary(page, verdict);
	}
	put_closing(page, document);
}
