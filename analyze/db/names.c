#include "analyze/db/names.h"

#include <ctype.h>
#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/text.h"

#define RELATIONS                                                                            \
	"(SELECT name FROM sqlite_master WHERE type IN ('table', 'view') UNION SELECT name " \
	"FROM sqlite_temp_master WHERE type IN ('table', 'view'))"
#define WAVE_WORKGROUP "main.wave_rows w JOIN main.workgroups g ON g.workgroup_id = w.workgroup_id "

enum { NAME_LIMIT = 64 };

/* How to look up `pe` or `kernel` for a relation `r` that lacks it. The first rule whose key column
 * the relation has is used. */
static const struct implied_column {
	const char *name, *key, *meaning, *select;
} implied_columns[] = {
	{ "pe", "snapshot_id", "the PE of its process",
	  "pe FROM main.snapshots s WHERE s.snapshot_id = r.snapshot_id" },
	{ "pe", "wave_id", "the PE of its wave",
	  "pe FROM " WAVE_WORKGROUP
	  "JOIN main.snapshots USING (snapshot_id) WHERE w.wave_id = r.wave_id" },
	{ "pe", "dispatch_id", "the PE of its dispatch",
	  "pe FROM main.dispatches d JOIN main.snapshots USING (snapshot_id) "
	  "WHERE d.dispatch_id = r.dispatch_id" },
	{ "kernel", "wave_id", "the kernel of its wave",
	  "coalesce(d.kernel, f.function) FROM " WAVE_WORKGROUP
	  "LEFT JOIN main.dispatches d ON d.dispatch_id = g.dispatch_id "
	  "JOIN main.stacks k ON k.stack_id = w.stack_id LEFT JOIN main.stack_frames f "
	  "ON f.stack_id = k.stack_id AND f.level = 0 AND k.end_reason IS NULL "
	  "WHERE w.wave_id = r.wave_id" },
	{ "kernel", "dispatch_id", "the kernel of its dispatch",
	  "kernel FROM main.dispatches d WHERE d.dispatch_id = r.dispatch_id" },
};

bool has_column(struct db *db, const char *relation, const char *column)
{
	return db_int(db, "SELECT 1 FROM pragma_table_info(?) WHERE name = ? COLLATE NOCASE",
		      SQL_TEXT(relation), SQL_TEXT(column));
}

static const struct implied_column *find_implied(struct db *db, const char *relation,
						 const char *column)
{
	return array_find(implied, implied_columns,
			  strcasecmp(implied->name, column) == 0 &&
				  has_column(db, relation, implied->key) &&
				  !has_column(db, relation, column));
}

void print_implied_columns(struct db *db, const char *relation, FILE *out)
{
	for (size_t i = 0; i < COUNT_OF(implied_columns); i++)
		if (find_implied(db, relation, implied_columns[i].name) == &implied_columns[i])
			fprintf(out, "-- A query may also ask it for `%s`, %s.\n",
				implied_columns[i].name, implied_columns[i].meaning);
}

/* Copies the next word that is outside strings and comments, and returns its end; NULL if none. */
static const char *next_word(const char *sql, char word[static NAME_LIMIT])
{
	for (; sql && *sql; sql += !!sql) {
		size_t length = 0;

		while (isalnum((unsigned char)sql[length]) || sql[length] == '_')
			length++;
		if (length) {
			snprintf(word, NAME_LIMIT, "%.*s", (int)MIN(length, (size_t)NAME_LIMIT),
				 sql);
			return sql + length;
		}
		sql = *sql == '\''		  ? strchr(sql + 1, '\'') :
		      text_starts_with(sql, "--") ? strchr(sql, '\n') :
		      text_starts_with(sql, "/*") ? strstr(sql, "*/") :
						    sql;
	}
	return NULL;
}

/* A relation that a query names, and the columns that it has been given. */
struct named_relation {
	char name[NAME_LIMIT];
	const struct implied_column *added[COUNT_OF(implied_columns)];
	size_t added_count;
};

struct user_query {
	struct db *db;
	const char *sql;
	VEC(struct named_relation) relations;
};

static void user_query_deinit(struct user_query *query)
{
	free(query->relations.items);
}

static void find_relations(struct user_query *query)
{
	struct named_relation found = { 0 };

	for (const char *rest = query->sql; (rest = next_word(rest, found.name));) {
		bool is_new = db_int(query->db, "SELECT ? COLLATE NOCASE IN " RELATIONS,
				     SQL_TEXT(found.name));

		vec_each(known, &query->relations)
			is_new &= strcasecmp(known->name, found.name) != 0;
		if (is_new)
			vec_push(&query->relations, found);
	}
}

/* Gives COLUMN to the next relation that can take it. */
static bool widen(struct user_query *query, const char *column)
{
	vec_each(relation, &query->relations) {
		const struct implied_column *rule = find_implied(query->db, relation->name, column);

		for (size_t i = 0; i < relation->added_count; i++)
			rule = relation->added[i] == rule ? NULL : rule;
		if (rule) {
			relation->added[relation->added_count++] = rule;
			return true;
		}
	}
	return false;
}

static void write_widened(struct db *db, const struct named_relation *relation, sqlite3_str *text)
{
	bool is_temporary =
		db_int(db, "SELECT 1 FROM sqlite_temp_master WHERE name = ? COLLATE NOCASE",
		       SQL_TEXT(relation->name));

	sqlite3_str_appendf(text, "%s AS (SELECT r.*", relation->name);
	for (size_t i = 0; i < relation->added_count; i++)
		sqlite3_str_appendf(text, ", (SELECT %s) AS %s", relation->added[i]->select,
				    relation->added[i]->name);
	sqlite3_str_appendf(text, " FROM %s.%s r)", is_temporary ? "temp" : "main", relation->name);
}

/* The widened relations go before the first SELECT, or at the front of the query's own WITH. */
static char *widened_text(const struct user_query *query)
{
	sqlite3_str *text = sqlite3_str_new(query->db->handle);
	char word[NAME_LIMIT] = "";
	const char *end = query->sql, *next;

	while ((next = next_word(end, word)) && strcasecmp(word, "SELECT") != 0)
		if (end = next, strcasecmp(word, "WITH") == 0)
			break;

	bool has_with = strcasecmp(word, "WITH") == 0;
	const char *separator = has_with ? " " : " WITH ";

	if (has_with && (next = next_word(end, word)) && strcasecmp(word, "RECURSIVE") == 0)
		end = next;
	else if (!has_with && next)
		end = next - strlen(word);
	sqlite3_str_append(text, query->sql, (int)(end - query->sql));
	vec_each(relation, &query->relations) {
		if (!relation->added_count)
			continue;
		sqlite3_str_appendall(text, separator);
		write_widened(query->db, relation, text);
		separator = ", ";
	}
	sqlite3_str_appendf(text, "%s%s", has_with ? "," : " ", end);
	return must_exist(sqlite3_str_finish(text));
}

/* The Levenshtein distance, but at most 2 if one name contains the other. */
static size_t name_distance(const char *a, const char *b)
{
	size_t row[NAME_LIMIT + 1], length = strnlen(b, NAME_LIMIT);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i]; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < length; j++) {
			size_t changed = diagonal + (strncasecmp(&a[i], &b[j], 1) != 0);
			size_t skipped = MIN(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = MIN(changed, skipped);
		}
	}
	if (strlen(a) > 3 && length > 3 && (strcasestr(a, b) || strcasestr(b, a)))
		return MIN(row[length], (size_t)2);
	return row[length];
}

struct nearest_name {
	char name[NAME_LIMIT];
	size_t distance; /* initially 1 more than the largest to accept */
};

/* SQL lists the candidates, given ARGUMENT. */
static void find_nearest(struct db *db, const char *name, const char *sql, const char *argument,
			 struct nearest_name *nearest)
{
	each_row(row, db, sql, SQL_TEXT(argument)) {
		size_t distance = name_distance(name, row_text(&row, 0));

		if (distance < nearest->distance) {
			nearest->distance = distance;
			snprintf(nearest->name, NAME_LIMIT, "%s", row_text(&row, 0));
		}
	}
}

/* Other vendors' and libraries' terms. */
static const char *our_word_for(const char *name)
{
	static const char *const synonyms[][2] = {
		{ "warps", "waves" },	      { "wavefronts", "waves" }, { "blocks", "workgroups" },
		{ "kernels", "dispatches" },  { "ranks", "snapshots" },	 { "pes", "snapshots" },
		{ "processes", "snapshots" },
	};

	for (size_t i = 0; i < COUNT_OF(synonyms); i++)
		if (strcasecmp(name, synonyms[i][0]) == 0)
			return synonyms[i][1];
	return name;
}

struct error *unknown_relation(struct db *db, const char *message, const char *name)
{
	struct nearest_name nearest = { .distance = strlen(name) / 3 + 2 };

	name = our_word_for(name);
	find_nearest(db, name,
		     "SELECT name FROM " RELATIONS " WHERE ? NOT NULL ORDER BY length(name)", name,
		     &nearest);
	return *nearest.name ? error_new("%s; did you mean %s?", message, nearest.name) :
			       error_new("%s; .tables lists them", message);
}

static struct error *unknown_column(const struct user_query *query, const char *message,
				    const char *name)
{
	struct nearest_name nearest = { .distance = strlen(name) / 4 + 2 };
	const char *first = query->relations.count ? query->relations.items[0].name : "waves";

	vec_each(relation, &query->relations)
		find_nearest(query->db, name, "SELECT name FROM pragma_table_info(?)",
			     relation->name, &nearest);
	each_row(row, query->db,
		 "SELECT group_concat(name, ', ') FROM (SELECT r.name FROM " RELATIONS " r, "
		 "pragma_table_info(r.name) c WHERE c.name = ? COLLATE NOCASE "
		 "ORDER BY length(r.name) LIMIT 5)",
		 SQL_TEXT(name))
		if (!row_is_null(&row, 0) && nearest.distance != 1)
			return error_new("%s; it is a column of %s", message, row_text(&row, 0));
	return *nearest.name ? error_new("%s; did you mean %s?", message, nearest.name) :
			       error_new("%s; .schema %s lists the columns", message, first);
}

/* A SQLite older than 3.30 may not list its functions, and then there is no suggestion. */
static struct error *unknown_function(struct db *db, const char *message, const char *name)
{
	struct nearest_name nearest = { .distance = strlen(name) / 4 + 2 };

	if (sqlite3_exec(db->handle, "SELECT 1 FROM pragma_function_list", NULL, NULL, NULL) ==
	    SQLITE_OK)
		find_nearest(db, name, "SELECT name FROM pragma_function_list WHERE ? NOT NULL",
			     name, &nearest);
	return *nearest.name ? error_new("%s; did you mean %s?", message, nearest.name) :
			       error_new("%s", message);
}

/* The name in a MESSAGE that starts with PREFIX, less any qualifier; otherwise NULL. */
static const char *missing_name(const char *message, const char *prefix)
{
	const char *dot = strrchr(message, '.');

	return !text_starts_with(message, prefix) ? NULL : dot ? dot + 1 : message + strlen(prefix);
}

static struct error *explain(const struct user_query *query, const char *message)
{
	const char *column = missing_name(message, "no such column: ");
	const char *table = missing_name(message, "no such table: ");
	const char *function = missing_name(message, "no such function: ");

	return column	? unknown_column(query, message, column) :
	       table	? unknown_relation(query->db, message, table) :
	       function ? unknown_function(query->db, message, function) :
			  error_new("%s", message);
}

/* Copies the column that MESSAGE says a relation lacks, in an expression or in USING. */
static bool find_lacking_column(const char *message, char column[static NAME_LIMIT])
{
	const char *name = missing_name(message, "no such column: ") ?:
				   missing_name(message, "cannot join using column ");

	return name && next_word(name, column);
}

struct error *prepare_query(struct db *db, const char **sql, sqlite3_stmt **statement)
{
	CLEANUP(user_query_deinit) struct user_query query = { db, .sql = *sql };

	if (sqlite3_prepare_v2(db->handle, *sql, -1, statement, sql) == SQLITE_OK)
		return NULL;

	AUTO_FREE char *message = xstrdup(sqlite3_errmsg(db->handle));
	char column[NAME_LIMIT];

	find_relations(&query);
	while (find_lacking_column(message, column) && widen(&query, column)) {
		char *text = widened_text(&query);
		const char *tail;
		int status = sqlite3_prepare_v2(db->handle, text, -1, statement, &tail);

		if (status == SQLITE_OK)
			*sql = query.sql + strlen(query.sql) - strlen(tail);
		sqlite3_free(text);
		if (status == SQLITE_OK)
			return NULL;
		free(message);
		message = xstrdup(sqlite3_errmsg(db->handle));
	}
	return explain(&query, message);
}
