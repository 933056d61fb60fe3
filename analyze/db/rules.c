#include "analyze/db/rules.h"

#include <string.h>

#include "analyze/db/looks.h"
#include "analyze/db/names.h"
#include "schema/base/text.h"

enum {
	STEPS_PER_TICK = 1000,
	RULES_TICK_LIMIT = 20000,
	RULES_VALUE_LIMIT = 1 << 20,
	RULES_PAGE_LIMIT = 1 << 14,
};

struct sql_sandbox {
	const struct schema *schema;
	unsigned ticks;
	bool is_check, refused;
	bool has_read, has_written;
};

static bool may_change(const struct schema *schema, const char *table)
{
	return !schema_find(schema, table) && !text_starts_with(table, "sqlite_") &&
	       strcmp(table, "numbers") != 0 && strcmp(table, "database_info") != 0;
}

static int authorize(void *context, int action, const char *first, const char *second,
		     const char *database, const char *view)
{
	struct sql_sandbox *sandbox = context;
	bool allowed =
		action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;

	(void)view;
	/* The rules are within a transaction already. */
	if (action == SQLITE_TRANSACTION && strcmp(first, "ROLLBACK") != 0)
		return SQLITE_IGNORE;
	if (action == SQLITE_FUNCTION)
		allowed = strcmp(second, "load_extension") != 0 &&
			  strcmp(second, "fts3_tokenizer") != 0;
	if (sandbox->is_check && database && strcmp(database, "temp") == 0) {
		allowed = action != SQLITE_CREATE_TEMP_TRIGGER && action != SQLITE_CREATE_VTABLE &&
			  action != SQLITE_PRAGMA;
	} else if (action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE) {
		allowed = may_change(sandbox->schema, first);
		sandbox->has_written = true;
	}
	sandbox->has_read |= action == SQLITE_SELECT;
	sandbox->refused |= !allowed;
	return allowed ? SQLITE_OK : SQLITE_DENY;
}

static int has_run_too_long(void *context)
{
	return ++((struct sql_sandbox *)context)->ticks > RULES_TICK_LIMIT;
}

/* Prepares the first statement of SQL, with the implied columns and suggestions of the sql command.
 * Finding those takes pragmas, which the sandbox would refuse. */
static struct error *prepare_check(struct db *db, struct sql_sandbox *sandbox, const char **sql,
				   sqlite3_stmt **statement)
{
	const char *tail;

	if (sqlite3_prepare_v2(db->handle, *sql, -1, statement, &tail) == SQLITE_OK) {
		*sql = tail;
		return NULL;
	}
	if (sandbox->refused)
		return error_new("%s", sqlite3_errmsg(db->handle));

	sqlite3_stmt *widened = NULL;

	sqlite3_set_authorizer(db->handle, NULL, NULL);

	struct error *error = prepare_query(db, sql, &widened);

	sqlite3_set_authorizer(db->handle, authorize, sandbox);
	if (!error && sqlite3_prepare_v2(db->handle, sqlite3_sql(widened), -1, statement, NULL))
		error = error_new("%s", sqlite3_errmsg(db->handle));
	sqlite3_finalize(widened);
	return error;
}

static void run_checks(struct db *db, struct sql_sandbox *sandbox, const char *sql)
{
	while (*sql && !db->failure) {
		sqlite3_stmt *statement = NULL;

		db->failure = prepare_check(db, sandbox, &sql, &statement);
		while (statement && sqlite3_step(statement) == SQLITE_ROW)
			continue;
		if (sqlite3_finalize(statement))
			db_fail(db);
	}
}

/* A check sees what the sql command shows, but must be able to insert into these. */
static void hide_earlier_looks_from_checks(struct db *db)
{
	static const char *const outputs[] = { "findings", "site_findings", "suspects",
					       "unmade_checks" };

	hide_earlier_looks(db);
	for (size_t i = 0; i < COUNT_OF(outputs); i++)
		db_exec(db, "DROP VIEW IF EXISTS temp.%s", outputs[i]);
}

/* An error if the check ran, but what it found can never reach a report. */
static struct error *check_results(struct db *db, const struct sql_sandbox *sandbox)
{
	if (sandbox->has_read && !sandbox->has_written)
		return error_new("it only selects; a check must INSERT INTO site_findings");
	each_row(row, db,
		 "SELECT kind FROM findings WHERE kind NOT IN (SELECT kind FROM finding_kinds)")
		return error_new("the kind %s has no row in finding_kinds", row_text(&row, 0));
	return db_check(db);
}

static void run_confined(struct db *db, struct sql_sandbox *sandbox, const char *sql)
{
	int value_limit = sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, RULES_VALUE_LIMIT);

	sqlite3_set_authorizer(db->handle, authorize, sandbox);
	/* A check's work grows with the job, so only the supervisor limits it. */
	if (sandbox->is_check) {
		run_checks(db, sandbox, sql);
	} else {
		sqlite3_progress_handler(db->handle, STEPS_PER_TICK, has_run_too_long, sandbox);
		db_exec(db, "%s", sql);
	}
	sqlite3_progress_handler(db->handle, 0, NULL, NULL);
	sqlite3_set_authorizer(db->handle, NULL, NULL);
	sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, value_limit);
}

struct error *rules_apply(struct db *db, const struct schema *schema, const struct rule_file *file)
{
	struct sql_sandbox sandbox = { .schema = schema, .is_check = file->is_check };
	int64_t page_limit = db_int(db, "PRAGMA max_page_count");

	if (file->is_check)
		hide_earlier_looks_from_checks(db);
	db_exec(db, "PRAGMA max_page_count = %lld",
		db_int(db, "PRAGMA page_count") + RULES_PAGE_LIMIT);
	run_confined(db, &sandbox, file->sql);
	db_exec(db, "PRAGMA max_page_count = %lld", page_limit);
	schema_drop_temporaries(db);

	struct error *error = db_check(db);

	if (sandbox.refused)
		error = error_wrap(error, "%s",
				   file->is_check ? "checks may only add findings" :
						    "rules may only add, change and delete rules");
	else if (sandbox.ticks > RULES_TICK_LIMIT)
		error = error_wrap(error, "past the limit of %d steps",
				   RULES_TICK_LIMIT * STEPS_PER_TICK);
	else if (error && !file->is_check && strstr(error->message, "no such table"))
		error = error_wrap(error, "rules run before any table is derived; use --checks");
	else if (!error && file->is_check)
		error = check_results(db, &sandbox);
	return error_wrap(error, "%s", file->path);
}
