/* The sections of the text report. Markdown quotes them too. Titles, count lines and markers are
 * those that people search for, so they must not change. */
#pragma once

#include "analyze/report/template.h"

/* What follows the verdict on the first screen. */
void put_overview(const struct page *page, const struct node *report);
/* LIMIT is how many groups to show without --all. */
void put_wave_groups(const struct page *page, const struct node *report, size_t limit);
void put_thread_groups(const struct page *page, const struct node *report, size_t limit);
/* Misused calls, queues, counters, problems and the summary. */
void put_details(const struct page *page, const struct node *report);
/* What concerns no single report. */
void put_closing(const struct page *page, const struct node *document);
