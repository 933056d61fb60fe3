#include "analyze/report/functions.h"

#include <stdint.h>
#include <string.h>

#include "analyze/argument.h"

static const char *text_of(sqlite3_value *value)
{
	return (const char *)sqlite3_value_text(value) ?: "";
}

static void process_list(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const char *pes = text_of(arguments[0]);
	sqlite3_int64 others = sqlite3_value_int64(arguments[1]);
	char *text;

	(void)count;
	if (*pes)
		text = sqlite3_mprintf(others ? "%s and %lld other process(es)" : "%s", pes,
				       others);
	else if (others == 1)
		text = sqlite3_mprintf("%s", text_of(arguments[2]));
	else
		text = sqlite3_mprintf("%lld processes", others);
	sqlite3_result_text(context, text, -1, sqlite3_free);
}

static void argument_text(sqlite3_context *context, int count, sqlite3_value **arguments)
{
	const char *kind = text_of(arguments[1]), *type = text_of(arguments[2]);
	sqlite3_int64 bits = sqlite3_value_int64(arguments[0]);
	union {
		uint32_t bits;
		float value;
	} narrow = { (uint32_t)bits };
	union {
		sqlite3_int64 bits;
		double value;
	} wide = { bits };
	char *text;

	(void)count;
	if (strcmp(kind, "signed") == 0)
		text = sqlite3_mprintf("%lld", bits);
	else if (strcmp(kind, "unsigned") == 0)
		text = sqlite3_mprintf("%llu", bits);
	else if (argument_float_size(kind, type) == sizeof(double))
		text = sqlite3_mprintf("%.15g", wide.value);
	else if (argument_float_size(kind, type) == sizeof(float))
		text = sqlite3_mprintf("%.7g", (double)narrow.value);
	else
		text = sqlite3_mprintf("0x%llx", bits);
	sqlite3_result_text(context, text, -1, sqlite3_free);
}

void add_report_functions(sqlite3 *handle)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;

	sqlite3_create_function(handle, "process_list", 3, flags, NULL, process_list, NULL, NULL);
	sqlite3_create_function(handle, "argument_text", 3, flags, NULL, argument_text, NULL, NULL);
}
