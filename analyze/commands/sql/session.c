#include "analyze/commands/sql/session.h"

#include <string.h>

#include "analyze/db/embedded.h"
#include "analyze/db/names.h"
#include "schema/base/text.h"

static const char dot_help[] =
	".tables          list the tables and views\n"
	".schema [NAME]   show how they are declared, with each column's meaning\n"
	".format FORMAT   print rows as table, csv or json\n"
	".quit            leave\n"
	"A statement ends with a semicolon.\n";

static struct error *run_statements(struct session *session, const char *sql)
{
	while (*sql && !session->db->failure) {
		sqlite3_stmt *statement;
		int status = SQLITE_OK;

		TRY(prepare_query(session->db, &sql, &statement));
		if (statement)
			status = sqlite3_column_count(statement) ?
					 session->format->print(stdout, statement) :
					 sqlite3_step(statement);
		if (status != SQLITE_OK && status != SQLITE_DONE && status != SQLITE_ROW)
			db_fail(session->db);
		sqlite3_finalize(statement);
	}
	return db_check(session->db);
}

static void print_lines(const char *text, const char *ending)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy; rest;) {
		AUTO_FREE char *line = text_printable(strsep(&rest, "\n"));

		printf("%s%s\n", line, rest ? "" : ending);
	}
}

/* The comment above a declaration in the schema's files, which SQLite does not keep. */
static void print_purpose(const char *declaration)
{
	for (const struct embedded_file *file = embedded_files; file->path; file++) {
		const char *end = strstr(file->text, declaration), *start = end;

		while (start && start > file->text) {
			const char *line =
				memrchr(file->text, '\n', (size_t)(start - 1 - file->text));

			line = line ? line + 1 : file->text;
			if (!text_starts_with(line, "--"))
				break;
			start = line;
		}
		if (end)
			printf("%.*s", (int)(end - start), start);
	}
}

/* For a view that is `SELECT * FROM` another relation, also prints that one, whose comments explain
 * the columns. */
static void print_declaration(struct db *db, const char *name, const char *sql, bool follows)
{
	const char *star = strstr(sql, " AS SELECT * FROM ");
	char base[64] = "";

	print_purpose(sql);
	print_lines(sql, ";");
	print_implied_columns(db, name, stdout);
	if (star && follows && sscanf(star, " AS SELECT * FROM %63[a-z_]", base) == 1)
		each_row(row, db, "SELECT sql FROM sqlite_master WHERE name = ?", SQL_TEXT(base)) {
			print_purpose(row_text(&row, 0));
			print_lines(row_text(&row, 0), ";");
		}
}

static struct error *print_relations(struct db *db, const char *pattern, bool declarations)
{
	AUTO_FREE char *message = xasprintf("no table or view is called %s", pattern);
	bool found = false;

	each_row(
		row, db,
		"SELECT name, sql FROM (SELECT * FROM sqlite_master UNION ALL "
		"SELECT * FROM sqlite_temp_master WHERE name NOT IN (SELECT name FROM sqlite_master)) "
		"WHERE type IN ('table', 'view') AND name LIKE ? ORDER BY name",
		SQL_TEXT(*pattern ? pattern : "%")) {
		if (declarations)
			print_declaration(db, row_text(&row, 0), row_text(&row, 1), *pattern);
		else
			print_lines(row_text(&row, 0), "");
		found = true;
	}
	TRY(db_check(db));
	return found ? NULL : unknown_relation(db, message, pattern);
}

static struct error *run_dot_command(struct session *session, const char *line)
{
	char command[32] = "", argument[256] = "";

	sscanf(line, ".%31[^ \t\r;] %255[^ \t\r;]", command, argument);
	if (!strcasecmp(command, "tables") || !strcasecmp(command, "schema"))
		return print_relations(session->db, argument, !strcasecmp(command, "schema"));
	if (!strcasecmp(command, "format") || !strcasecmp(command, "mode")) {
		const struct output_format *format = output_format_find(argument);

		if (!format)
			return error_new("the formats are table, csv and json");
		session->format = format;
	} else if (!strcasecmp(command, "quit") || !strcasecmp(command, "exit")) {
		session->has_quit = true;
	} else if (!strcasecmp(command, "help")) {
		fputs(dot_help, stdout);
	} else {
		return error_new("there is no command .%s; try .help", command);
	}
	return NULL;
}

static struct error *run_pending(struct session *session)
{
	if (!session->pending.count)
		return NULL;
	session->pending.count = 0;
	return run_statements(session, session->pending.items);
}

/* Whether SQL has no unfinished statement. With a semicolon in front, text that is only comments
 * counts as finished, so a dot command may follow a comment. */
static bool is_whole(const char *sql)
{
	AUTO_FREE char *text = xasprintf(";%s", sql);

	return sqlite3_complete(text);
}

struct error *session_feed(struct session *session, const char *line)
{
	const char *start = line + strspn(line, " \t\r");
	size_t length = strlen(line);

	if (!session->pending.count && *start == '.')
		return run_dot_command(session, start);
	if (!session->pending.count && (!*start || text_starts_with(start, "--")))
		return NULL;
	stpcpy(mempcpy(vec_extend(&session->pending, length + 2), line, length), "\n");
	session->pending.count--; /* the next line overwrites the terminator */
	if ((strchr(line, ';') || strstr(line, "*/")) && is_whole(session->pending.items))
		return run_pending(session);
	return NULL;
}

struct error *session_run(struct session *session, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy; rest && !session->has_quit;)
		TRY(session_feed(session, strsep(&rest, "\n")));
	return run_pending(session);
}

void session_deinit(struct session *session)
{
	free(session->pending.items);
}
