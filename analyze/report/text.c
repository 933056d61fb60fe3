#include "analyze/report/text.h"

static void put_summary(const struct page *page, const struct node *verdict)
{
	if (field_is(verdict, "outcome", "suspected"))
		put(page, verdict, "<yellow>Suspected:</> ");
	put(page, verdict, "<bold>{summary}</>\n");
}

void write_text(const struct page *page, const struct node *document)
{
	each_item(report, document, "reports")
	{
		const struct node *verdict = field(report, "verdict");

		put_summary(page, verdict);
		put(page, verdict, "{detail}\n\n«<green>Next:</> {advice}\n\n»");
		put_gaps(page, report);
		put_culprit(page, report);
		put_overview(page, report);
		put_wave_groups(page, report);
		put_thread_groups(page, report);
		put_details(page, report);
		/* On a terminal, the first lines have scrolled away by now. */
		put(page, verdict, "  Verdict: ");
		put_summary(page, verdict);
		if (report->next)
			put(page, report,
			    "\n<bold>=================== Next Report ===================</>\n\n");
	}
	put_closing(page, document);
}
