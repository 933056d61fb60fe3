/* The formats of a report. Each lays out the document, and reads nothing else. */
#pragma once

#include "analyze/report/document.h"

/* Where a report goes, and how. */
struct page {
	FILE *out;
	bool color;
	bool all; /* cut no list short */
};

/* Whether FD is a terminal whose user has not turned colour off. */
bool wants_color(int fd);

typedef void page_writer(const struct page *page, const struct node *node);
/* What WRITE would put on PAGE, as text for the caller to free. */
char *page_text(struct page page, page_writer *write, const struct node *node);

void write_text(const struct page *page, const struct node *document);
void write_markdown(const struct page *page, const struct node *document);
void write_json(const struct page *page, const struct node *document);
void write_dot(const struct page *page, const struct node *document);
void write_html(const struct page *page, const struct node *document);
