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

void write_text(const struct page *page, const struct node *document);
void write_markdown(const struct page *page, const struct node *document);
void write_json(const struct page *page, const struct node *document);
void write_dot(const struct page *page, const struct node *document);
void write_html(const struct page *page, const struct node *document);
