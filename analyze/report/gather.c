#include "analyze/report/gather.h"

#include <string.h>

#include "analyze/db/embedded.h"
#include "analyze/report/functions.h"
#include "schema/base/text.h"

#define DIRECTIVE "\n-- @"
#define DOCUMENT_VERSION 1

struct column {
	const char *name;
	bool is_flag;
};

struct query {
	char kind[8], parent[64], condition[32];
	char path[64];
	const char *name; /* the last part of PATH */
	char *sql;
	/* Set when it first runs. */
	struct row row;
	VEC(struct column) columns;
};

struct gatherer {
	struct db *db;
	struct node *root;
	VEC(struct query *) queries;
};

static struct query *parse_query(struct node *root, const char *start, size_t length)
{
	struct query *query = xcalloc(1, sizeof(*query));
	AUTO_FREE char *directive = must_exist(strndup(start, strcspn(start, "\n")));
	size_t skipped = strlen(directive);

	sscanf(directive, "%7s %63s if %31s", query->kind, query->path, query->condition);

	const char *dot = strrchr(query->path, '.');

	query->name = document_keep(root, dot ? dot + 1 : query->path);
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
			 parse_query(gatherer->root, start,
				     next ? (size_t)(next - start) : strlen(start)));
	}
}

static void gatherer_deinit(struct gatherer *gatherer)
{
	vec_each(query, &gatherer->queries) {
		row_end(&(*query)->row);
		free((*query)->columns.items);
		free((*query)->sql);
		free(*query);
	}
	free(gatherer->queries.items);
}

static int64_t enclosing_number(const struct node *record, const char *name)
{
	const struct node *found = field(record, name);

	return found->name || !record->parent ? found->number :
						enclosing_number(record->parent, name);
}

static void add_column(struct node *record, const struct column *column, sqlite3_value *value)
{
	int type = sqlite3_value_type(value);

	if (type == SQLITE_NULL)
		node_add(record, column->name, NODE_NULL);
	else if (column->is_flag)
		node_add_flag(record, column->name, sqlite3_value_int64(value) != 0);
	else if (type == SQLITE_INTEGER)
		node_add_number(record, column->name, sqlite3_value_int64(value));
	else
		node_add_text(record, column->name, value_text(value));
}

static void prepare(const struct gatherer *gatherer, struct query *query)
{
	query->row = row_begin(gatherer->db, query->sql, NULL, 0);
	for (int i = 0; i < sqlite3_column_count(query->row.statement); i++) {
		const char *name = sqlite3_column_name(query->row.statement, i);

		vec_push(&query->columns,
			 { document_keep(gatherer->root, name),
			   text_starts_with(name, "is_") || text_starts_with(name, "has_") });
	}
}

static void run_children(const struct gatherer *gatherer, const char *path, struct node *record);

static void run_query(const struct gatherer *gatherer, struct query *query, struct node *parent)
{
	bool is_list = strcmp(query->kind, "one") != 0;
	struct node *result = node_add(parent, query->name, is_list ? NODE_LIST : NODE_NULL);

	if (*query->condition && !enclosing_number(parent, query->condition))
		return;
	if (!query->row.db)
		prepare(gatherer, query);

	sqlite3_stmt *statement = query->row.statement;

	for (int i = 1; i <= sqlite3_bind_parameter_count(statement); i++)
		sqlite3_bind_int64(
			statement, i,
			enclosing_number(parent, sqlite3_bind_parameter_name(statement, i) + 1));
	while (result->kind != NODE_RECORD && row_next(&query->row)) {
		if (strcmp(query->kind, "values") == 0) {
			add_column(result, &(struct column){ 0 },
				   sqlite3_column_value(statement, 0));
			continue;
		}

		struct node *record = is_list ? node_add(result, NULL, NODE_RECORD) : result;

		record->kind = NODE_RECORD;
		for (size_t i = 0; i < query->columns.count; i++)
			add_column(record, &query->columns.items[i],
				   sqlite3_column_value(statement, (int)i));
		run_children(gatherer, query->path, record);
	}
	sqlite3_reset(statement);
}

static void run_children(const struct gatherer *gatherer, const char *path, struct node *record)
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
	db_exec(db, "%s", embedded_text(ASSETS "cull.sql"));
}

void gather_selection(struct db *db)
{
	add_functions(db->handle, report_functions);
	db_exec(db, "%s", embedded_text(ASSETS "selection.sql"));
}

struct error *gather_queries(struct db *db, const char *folder, struct node *root)
{
	CLEANUP(gatherer_deinit) struct gatherer gatherer = { db, .root = root };

	each_file(file, folder)
		parse_file(&gatherer, file->text);
	node_add_number(root, "version", DOCUMENT_VERSION);
	node_add_text(root, "generator", "shmemanalyze " SHMEM_VERSION);
	run_children(&gatherer, "", root);
	return error_wrap(db_check(db), "gathering the report");
}

struct error *gather(struct db *db, struct gather_options *options, struct node **document)
{
	CLEANUP(document_destroy_at) struct node *root = document_create();

	node_add_flag(root, "_wants_stats", options->stats);
	node_add_flag(root, "_wants_processes", options->processes);
	node_add_flag(root, "_wants_workgroups", options->workgroups);
	node_add_flag(root, "_wants_all_stacks", options->all_stacks);
	/* The formats that list processes also show every group's frames. */
	node_add_flag(root, "_wants_all_groups", options->all_stacks || options->processes);
	node_add_flag(root, "_wants_sources",
		      options->sources.folders.count || options->searches_sources);
	node_add_flag(root, "_has_patterns", options->cull && *options->cull);
	gather_selection(db);
	if (options->cull)
		cull(db, options->cull);
	TRY(gather_queries(db, ASSETS "document/", root));
	if (!field(root, "reports")->count)
		return error_new("the database holds no process to report on");
	add_excerpts(root, &options->sources, options->searches_sources);
	*document = TAKE(root);
	return NULL;
}
