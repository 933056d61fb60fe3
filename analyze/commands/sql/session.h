/* Runs SQL and dot commands, line by line, and prints the results to stdout. */
#pragma once

#include "analyze/commands/sql/output.h"
#include "analyze/db/database.h"

struct session {
	struct db *db;
	const struct output_format *format;
	VEC(char) pending; /* an unfinished statement */
	bool has_quit;
};

/* LINE has no line ending. An error discards the unfinished statement. */
MUST_CHECK struct error *session_feed(struct session *session, const char *line);
/* Runs all of TEXT, whose last statement needs no semicolon. It stops at the first error. */
MUST_CHECK struct error *session_run(struct session *session, const char *text);
void session_deinit(struct session *session);

/* Reads from the terminal until .quit or the end of input. */
void session_prompt(struct session *session);
