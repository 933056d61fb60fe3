#include "analyze/report/text.h"

static void put_verdict(const struct page *page, const struct node *verdict)
{
	if (field_is(verdict, "outcome", "suspected"))
		put(page, verdict, "<yellow>Suspected:</> ");
	put(page, verdict, "<bold>{summary}</>\n{detail}\n\n«<green>Next:</> {advice}\n\n»");
}

void write_text(const struct page *page, const struct node *document)
{
	each_item(report, document, "reports")
	{
		put_verdict(page, field(report, "verdict"));
		put_overview(page, report);
		put_wave_groups(page, report, SIZE_MAX);
		put_thread_groups(page, report, SIZE_MAX);
		put_details(page, report);
		if (report->next)
			put(page, report,
			    "\n<bold>=================== Next Report ===================</>\n\n");
	}
	put_closing(page, document);
}
