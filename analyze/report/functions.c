#include "analyze/report/functions.h"

#include <stdint.h>
#include <string.h>

#include "analyze/db/database.h"
#include "analyze/db/spans.h"
#include "analyze/waves/argument_text.h"
#include "schema/stepper/numbers.h"

enum { NAME_LIMIT = 8, NAME_SIZE = 256 };

struct processes {
	struct spans pes, others; /* the others by snapshot */
	char *first_label;	  /* of the others */
};

/* process_list(snapshot_id, pe, label) names the processes of its rows, which may repeat. */
SQL_FUNCTION(process_list_step)
{
	struct processes *seen = must_exist(sqlite3_aggregate_context(context, sizeof(*seen)));

	spans_add(&seen->pes, arguments[1]);
	if (sqlite3_value_type(arguments[1]) != SQLITE_NULL)
		return;
	spans_add(&seen->others, arguments[0]);
	if (!seen->first_label)
		seen->first_label = xstrdup(value_text(arguments[2]));
}

static void process_list_final(sqlite3_context *context)
{
	struct processes *seen = must_exist(sqlite3_aggregate_context(context, sizeof(*seen)));
	sqlite3_str *text = sqlite3_str_new(sqlite3_context_db_handle(context));
	uint64_t pes = spans_finish(&seen->pes), others = spans_finish(&seen->others);

	if (pes)
		spans_write_pes(&seen->pes, text);
	if (!pes && others == 1)
		sqlite3_str_appendall(text, seen->first_label);
	else if (others)
		sqlite3_str_appendf(text, pes ? " and %llu other process%s" : "%llu process%s",
				    others, others > 1 ? "es" : "");
	sqlite3_result_text(context, sqlite3_str_finish(text), -1, sqlite3_free);
	free(seen->pes.list.items);
	free(seen->others.list.items);
	free(seen->first_label);
}

struct first_names {
	char names[NAME_LIMIT][NAME_SIZE];
	size_t count;
	bool has_more;
};

/* first_few(name) gives the first few distinct names, with commas between. */
SQL_FUNCTION(first_few_step)
{
	struct first_names *seen = must_exist(sqlite3_aggregate_context(context, sizeof(*seen)));
	const char *name = value_text(arguments[0]);

	for (size_t i = 0; i < seen->count; i++)
		if (strncmp(seen->names[i], name, NAME_SIZE - 1) == 0)
			return;
	if (seen->count == NAME_LIMIT)
		seen->has_more = true;
	else if (*name)
		snprintf(seen->names[seen->count++], NAME_SIZE, "%s", name);
}

static void first_few_final(sqlite3_context *context)
{
	struct first_names *seen = must_exist(sqlite3_aggregate_context(context, sizeof(*seen)));
	sqlite3_str *text = sqlite3_str_new(sqlite3_context_db_handle(context));

	for (size_t i = 0; i < seen->count; i++)
		sqlite3_str_appendf(text, i ? ",%s" : "%s", seen->names[i]);
	if (seen->has_more)
		sqlite3_str_appendall(text, ",...");
	sqlite3_result_text(context, sqlite3_str_finish(text), -1, sqlite3_free);
}

/* argument_text(value, kind, type) writes a row of `arguments`. */
SQL_FUNCTION(argument_text)
{
	const char *kind = value_text(arguments[1]), *type = value_text(arguments[2]);
	sqlite3_int64 bits = sqlite3_value_int64(arguments[0]);
	unsigned float_size = argument_float_size(kind, type);
	char *text;

	if (strcmp(kind, "signed") == 0)
		text = sqlite3_mprintf("%lld", bits);
	else if (strcmp(kind, "unsigned") == 0)
		text = sqlite3_mprintf("%llu", bits);
	else if (float_size)
		text = sqlite3_mprintf("%.*g", float_size == sizeof(double) ? 15 : 7,
				       float_value((uint64_t)bits, float_size, false));
	else
		text = sqlite3_mprintf("0x%llx", bits);
	sqlite3_result_text(context, text, -1, sqlite3_free);
}

const struct sql_function report_functions[] = {
	{ "process_list", 3, process_list_step, process_list_final },
	{ "first_few", 1, first_few_step, first_few_final },
	{ "argument_text", 3, argument_text, NULL },
	{ 0 },
};
