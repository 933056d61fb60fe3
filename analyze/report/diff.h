/* Compares hangs: two side by side, or many by signature. */
#pragma once

#include "analyze/db/database.h"
#include "analyze/report/format.h"

/* An empty collection. It keeps a few rows for each hang, so jobs need not stay loaded. */
struct db *hangs_create(void);
/* Adds each job of JOB_DB. */
MUST_CHECK struct error *hangs_add(struct db *hangs, size_t position, const char *input,
				   struct db *job_db);
MUST_CHECK struct error *hangs_compare(struct db *hangs, struct node **document);

void write_diff(const struct page *page, const struct node *document);
