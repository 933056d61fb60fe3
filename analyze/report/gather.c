#include "analyze/report/gather.h"

#include <string.h>

#include "analyze/db/embedded.h"
#include "analyze/report/functions.h"
#include "schema/base/text.h"

#define ASSETS "analyze/report/assets/"
#define DIRECTIVE "\n-- @"

enum { DOCUMENT_VERSION = 1 };

struct query {
	char kind[8], parent[64], condition[32];
	char path[64];
	const char *name; /* the last part of PATH */
	char *sql;
	bool has_children;
};

struct gatherer {
	struct db *db;
	VEC(struct query *) queries;
};

static const char *asset(const char *name)
{
	const struct embedded_file *file = embedded_files;

	while (!text_starts_with(file->path, ASSETS) ||
	       strcmp(file->path + strlen(ASSETS), name) != 0)
		file++;
	return file->text;
}

static struct query *parse_query(const char *start, size_t length)
{
	struct query *query = xcalloc(1, sizeof(*query));
	AUTO_FREE char *directive = must_exist(strndup(start, strcspn(start, "\n")));
	size_t skipped = strlen(directive);

	sscanf(directive, "%7s %63s if %31s", query->kind, query->path, query->condition);

	const char *dot = strrchr(query->path, '.');

	query->name = dot ? dot + 1 : query->path;
	memcpy(query->parent, query->path, dot ? (size_t)(dot - query->path) : 0);
	query->sql = must_exist(strndup(start + skipped, length - skipped));
	return query;
}

static void parse_file(struct gatherer *gatherer, const char *text)
{
	for (const char *next = strstr(text, DIRECTIVE); next;) {
		const char *start = next + strlen(DIRECTIVE);

		next = strstr(start, DIRECTIVE);
		vec_push(&gatherer->queries,
			 parse_query(start, next ? (size_t)(next - start) : strlen(start)));
	}
}

static void mark_parents(struct gatherer *gatherer)
{
	vec_each(query, &gatherer->queries)
		vec_each(other, &gatherer->queries)
			(*query)->has_children |= strcmp((*other)->parent, (*query)->path) == 0;
}

static void gatherer_deinit(struct gatherer *gatherer)
{
	vec_each(query, &gatherer->queries) {
		free((*query)->sql);
		free(*query);
	}
	free(gatherer->queries.items);
}

static int64_t enclosing_number(const struct node *record, const char *name)
{
	while (record->parent && (record->kind == NODE_LIST || !field(record, name)->name))
		record = record->parent;
	return field_number(record, name);
}

static void add_column(struct node *record, const struct row *row, int column)
{
	const char *name = sqlite3_column_name(row->statement, column);

	if (row_is_null(row, column))
		node_add(record, name, NODE_NULL);
	else if (text_starts_with(name, "is_") || text_starts_with(name, "has_"))
		node_add_number(record, name, NODE_FLAG, row_int(row, column) != 0);
	else if (sqlite3_column_type(row->statement, column) == SQLITE_INTEGER)
		node_add_number(record, name, NODE_NUMBER, row_int(row, column));
	else
		node_add_text(record, name, row_text(row, column) ?: "");
}

static void fill_record(const struct gatherer *gatherer, struct node *record, const char *path);

static void run_query(const struct gatherer *gatherer, const struct query *query,
		      struct node *parent)
{
	bool is_list = strcmp(query->kind, "list") == 0;
	struct node *result = node_add(parent, query->name, is_list ? NODE_LIST : NODE_NULL);

	if (*query->condition && !enclosing_number(parent, query->condition))
		return;

	CLEANUP(row_end) struct row row = row_begin(gatherer->db, query->sql, NULL, 0);

	for (int i = 1; i <= sqlite3_bind_parameter_count(row.statement); i++)
		sqlite3_bind_int64(
			row.statement, i,
			enclosing_number(parent,
					 sqlite3_bind_parameter_name(row.statement, i) + 1));
	while (result->kind != NODE_RECORD && row_next(&row)) {
		struct node *record = is_list ? node_add(result, NULL, NODE_RECORD) : result;

		record->kind = NODE_RECORD;
		for (int i = 0; i < sqlite3_column_count(row.statement); i++)
			add_column(record, &row, i);
		if (query->has_children)
			fill_record(gatherer, record, query->path);
	}
}

static void fill_record(const struct gatherer *gatherer, struct node *record, const char *path)
{
	vec_each(query, &gatherer->queries)
		if (strcmp((*query)->parent, path) == 0)
			run_query(gatherer, *query, record);
}

/* The built-in patterns spare rocSHMEM's own barriers; a user's patterns spare nothing. */
static void cull(struct db *db, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest;

	db_exec(db, "CREATE TEMP TABLE report_patterns (pattern, spares_library)");
	if (!*list)
		db_exec(db, "INSERT INTO report_patterns SELECT pattern, 1 FROM cull_patterns");
	for (char *word = strtok_r(copy, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
		db_int(db, "INSERT INTO report_patterns VALUES (nullif(trim(?), ''), 0)",
		       SQL_TEXT(word));
	db_exec(db, "%s", asset("cull.sql"));
}

struct error *gather(struct db *db, const struct gather_options *options, struct node **document)
{
	CLEANUP(gatherer_deinit) struct gatherer gatherer = { .db = db };
	CLEANUP(node_destroy_at) struct node *root = node_add(NULL, NULL, NODE_RECORD);

	for (const struct embedded_file *file = embedded_files; file->path; file++)
		if (text_starts_with(file->path, ASSETS "document/"))
			parse_file(&gatherer, file->text);
	mark_parents(&gatherer);
	node_add_number(root, "version", NODE_NUMBER, DOCUMENT_VERSION);
	node_add_text(root, "generator", "shmemanalyze " SHMEM_VERSION);
	node_add_number(root, "_wants_stats", NODE_FLAG, options->stats);
	node_add_number(root, "_wants_processes", NODE_FLAG, options->processes);
	node_add_number(root, "_wants_workgroups", NODE_FLAG, options->workgroups);
	node_add_number(root, "_has_patterns", NODE_FLAG, options->cull && *options->cull);

	add_report_functions(db->handle);
	db_exec(db, "%s", asset("selection.sql"));
	if (options->cull)
		cull(db, options->cull);
	fill_record(&gatherer, root, "");
	TRY(error_wrap(db_check(db), "gathering the report"));
	if (!field(root, "reports")->count)
		return error_new("the database holds no process to report on");
	*document = TAKE(root);
	return NULL;
}
