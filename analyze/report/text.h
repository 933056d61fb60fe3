/* The sections of the text report. Markdown quotes them too. Titles, count lines and markers are
 * those that people search for, so they must not change. */
#pragma once

#include "analyze/report/template.h"

/* Of many jobs, the later ones get only a line each. */
bool is_listed_in_full(const struct page *page, const struct node *report);
void put_other_reports(const struct page *page, const struct node *document);

/* The groups that the verdict leads to. The sections below leave them out. */
void put_culprit(const struct page *page, const struct node *report);
/* What the inputs lack, those groups, other findings, the graph, the classes of PEs and what has
 * moved. */
void put_overview(const struct page *page, const struct node *report);
void put_wave_groups(const struct page *page, const struct node *report);
void put_thread_groups(const struct page *page, const struct node *report);
/* Misused calls, queues, counters, problems and the summary. */
void put_details(const struct page *page, const struct node *report);
/* What concerns no single report. */
void put_closing(const struct page *page, const struct node *document);

/* Parts of a group. LIST is the field that holds its frames. */
void put_frame(const struct page *page, const struct node *frame);
void put_backtrace(const struct page *page, const struct node *group, const char *list);
void put_source(const struct page *page, const struct node *group);
