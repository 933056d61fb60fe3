#include "analyze/commands/inspect/wave_story.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/commands/inspect/choice.h"
#include "analyze/commands/inspect/element.h"
#include "analyze/commands/inspect/print.h"
#include "analyze/waves/argument_text.h"

void print_wave_heading(struct job *job, int64_t wave_id)
{
	each_row(row, job->db,
		 "SELECT w.snapshot_id, w.queue_id, w.workgroup_id, "
		 "' (' || wg_x || ',' || wg_y || ',' || wg_z || ')', "
		 "', wave ' || wave_in_group || ' of it', group_id, state, reason, d.kernel "
		 "FROM waves w LEFT JOIN dispatches d USING (dispatch_id) WHERE wave_id = ?",
		 SQL_INT(wave_id)) {
		AUTO_FREE char *label = label_snapshot(job, row_int(&row, 0));

		print_line("Wave %" PRId64 ": %s, queue %" PRId64 ", workgroup %" PRId64
			   "%s%s, group %" PRId64,
			   wave_id, label, row_int(&row, 1), row_int(&row, 2),
			   row_text(&row, 3) ?: "", row_text(&row, 4) ?: "", row_int(&row, 5));
		print_line("  State: %s%s%s", row_text(&row, 6), row_is_null(&row, 7) ? "" : ": ",
			   row_text(&row, 7) ?: "");
		print_line("  Kernel: %s", row_text(&row, 8) ?: "unknown");
	}
}

static void print_value(const char *kind, const char *type, int64_t value)
{
	unsigned float_size = argument_float_size(kind, type);

	if (strcmp(kind, "signed") == 0)
		printf("%" PRId64, value);
	else if (strcmp(kind, "unsigned") == 0)
		printf("%" PRIu64, (uint64_t)value);
	else if (float_size == sizeof(float))
		fputs(element_text(element_type_named("f32"), &value, false).text, stdout);
	else if (float_size == sizeof(double))
		fputs(element_text(element_type_named("f64"), &value, false).text, stdout);
	else
		printf("0x%" PRIx64, (uint64_t)value);
}

static void print_arguments(struct db *db, int64_t wave_id, int64_t depth)
{
	bool any = false;

	each_row(row, db,
		 "SELECT coalesce(name, 'arg' || position), kind, coalesce(type, ''), value, "
		 "lanes_differ FROM arguments WHERE wave_id = ? AND depth = ? ORDER BY position",
		 SQL_INT(wave_id), SQL_INT(depth)) {
		print_text("%s%s=", any ? ", " : " (", row_text(&row, 0));
		if (!row_is_null(&row, 3))
			print_value(row_text(&row, 1), row_text(&row, 2), row_int(&row, 3));
		else
			fputs(row_int(&row, 4) ? "<differs by lane>" : "?", stdout);
		any = true;
	}
	if (any)
		putchar(')');
}

void print_backtrace(struct db *db, int64_t wave_id)
{
	puts("  Backtrace:");
	each_row(row, db,
		 "SELECT depth, pc, function, ' at ' || file || coalesce(':' || line, ''), inlined "
		 "FROM frames WHERE wave_id = ? ORDER BY depth",
		 SQL_INT(wave_id)) {
		print_text("    #%-2" PRId64 " 0x%" PRIx64 " %s", row_int(&row, 0),
			   (uint64_t)row_int(&row, 1), row_text(&row, 2) ?: "??");
		print_arguments(db, wave_id, row_int(&row, 0));
		print_line("%s%s", row_text(&row, 3) ?: "", row_int(&row, 4) ? " [inlined]" : "");
	}
	each_row(row, db,
		 "SELECT end_reason FROM wave_rows JOIN stacks USING (stack_id) "
		 "WHERE wave_id = ? AND end_reason IS NOT NULL",
		 SQL_INT(wave_id))
		print_line("    The stack ends early: %s", row_text(&row, 0));
}

void print_waits(struct db *db, int64_t wave_id)
{
	bool any = false;

	each_row(row, db,
		 "SELECT name, address, size, value, op, awaited, is_signed, lanes, in_lds, state "
		 "FROM polled_words WHERE wave_id = ? ORDER BY address",
		 SQL_INT(wave_id)) {
		const char *kind = row_int(&row, 6) ? "signed" : "unsigned";

		if (!any)
			puts(strcmp(row_text(&row, 9), "waiting") ? "  Waits, already satisfied:" :
								    "  Waits:");
		any = true;
		print_text("    %s", row_text(&row, 0) ?: "the word");
		if (!row_int(&row, 8))
			printf(" at 0x%" PRIx64, (uint64_t)row_int(&row, 1));
		printf(" (%" PRId64 " bytes) holds ", row_int(&row, 2));
		print_value(kind, "", row_int(&row, 3));
		if (!row_is_null(&row, 4)) {
			print_text(", awaited %s ", row_text(&row, 4));
			print_value(kind, "", row_int(&row, 5));
		}
		printf("; lanes 0x%" PRIx64 "\n", (uint64_t)row_int(&row, 7));
	}
}
