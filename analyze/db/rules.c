#include "analyze/db/rules.h"

#include <string.h>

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
	if (action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE)
		allowed = may_change(sandbox->schema, first);
	if (sandbox->is_check && database && strcmp(database, "temp") == 0)
		allowed = action != SQLITE_CREATE_TEMP_TRIGGER && action != SQLITE_CREATE_VTABLE &&
			  action != SQLITE_PRAGMA;
	sandbox->refused |= !allowed;
	return allowed ? SQLITE_OK : SQLITE_DENY;
}

static int has_run_too_long(void *context)
{
	return ++((struct sql_sandbox *)context)->ticks > RULES_TICK_LIMIT;
}

static void run_confined(struct db *db, struct sql_sandbox *sandbox, const char *sql)
{
	int value_limit = sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, RULES_VALUE_LIMIT);

	sqlite3_set_authorizer(db->handle, authorize, sandbox);
	/* A check's work grows with the job, so only the supervisor limits it. */
	if (!sandbox->is_check)
		sqlite3_progress_handler(db->handle, STEPS_PER_TICK, has_run_too_long, sandbox);
	db_exec(db, "%s", sql);
	sqlite3_progress_handler(db->handle, 0, NULL, NULL);
	sqlite3_set_authorizer(db->handle, NULL, NULL);
	sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, value_limit);
}

struct error *rules_apply(struct db *db, const struct schema *schema, const struct rule_file *file)
{
	struct sql_sandbox sandbox = { .schema = schema, .is_check = file->is_check };
	int64_t page_limit = db_int(db, "PRAGMA max_page_count");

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
	return error_wrap(error, "%s", file->path);
}
