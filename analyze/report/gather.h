/* Builds the document from the tables, by running the queries in assets/.
 *
 * selection.sql runs first. In the files under assets/document, each query follows one of these:
 *
 *	-- @list reports.groups         its rows are the list `groups` of each item of `reports`
 *	-- @one reports.verdict         its first row is the record `verdict`
 *	-- @values reports.verdict.pes  its one column is the list `pes`
 *	-- @list reports.stats if _x    it runs only if the field `_x` is not 0
 *
 * A parameter such as :id is the nearest enclosing field of that name. Columns whose names start
 * with `is_` or `has_` are flags. */
#pragma once

#include "analyze/db/database.h"
#include "analyze/report/excerpts.h"

struct gather_options {
	bool stats;
	bool processes;		/* list each process */
	bool workgroups;	/* and its workgroups and words */
	bool all_stacks;	/* every group of host threads, not only the first 200 */
	bool searches_sources;	/* as add_excerpts() does unasked */
	struct sources sources; /* the owner frees them */
	/* Comma-separated parts of function or file names; "" for the built-in ones; NULL for none.
	 */
	const char *cull;
};

/* Call it once for a database. */
MUST_CHECK struct error *gather(struct db *db, struct gather_options *options,
				struct node **document);

/* The parts of gather(), for `diff`. */
#define ASSETS "analyze/report/assets/"
void gather_selection(struct db *db);
MUST_CHECK struct error *gather_queries(struct db *db, const char *folder, struct node *root);
