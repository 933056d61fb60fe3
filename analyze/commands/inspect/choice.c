#include "analyze/commands/inspect/choice.h"

#include <inttypes.h>
#include <string.h>

#include "schema/base/text.h"

/* Takes TEST. */
static void allow(struct choice *choice, const char *column, char *test)
{
	vec_each(demand, &choice->demands) {
		if (strcmp(demand->column, column) != 0)
			continue;

		AUTO_FREE char *before = demand->alternatives;

		demand->alternatives = xasprintf("%s OR %s", before, test);
		free(test);
		return;
	}
	vec_push(&choice->demands, { column, test });
}

bool choice_allow_numbers(struct choice *choice, const char *column, const char *list)
{
	AUTO_FREE char *copy = xstrdup(list);
	size_t count = 0;

	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		const char *start = strsep(&item, "-");
		uint64_t first, last;

		if (++count > CHOICE_RANGE_LIMIT || !text_to_u64(start, &first) ||
		    !text_to_u64(item ? item : start, &last) || last < first || last > INT64_MAX)
			return false;
		allow(choice, column,
		      xasprintf("%s BETWEEN %" PRIu64 " AND %" PRIu64, column, first, last));
	}
	return true;
}

void choice_allow_word(struct choice *choice, const char *column, const char *word)
{
	allow(choice, column, xasprintf("%s = '%s'", column, word));
}

/* The earlier of a dump's two looks is chosen only if the user names it by a snapshot or wave id.
 */
static bool names_ids(const struct choice *choice)
{
	return vec_find(demand, &choice->demands,
			!strcmp(demand->column, "snapshot_id") ||
				!strcmp(demand->column, "wave_id"));
}

char *choice_condition(const struct choice *choice)
{
	char *condition = xstrdup(
		names_ids(choice) ?
			"1" :
			"snapshot_id NOT IN (SELECT snapshot_id FROM snapshots WHERE sample = 0)");

	vec_each(demand, &choice->demands) {
		AUTO_FREE char *before = condition;

		condition = xasprintf("%s AND (%s)", before, demand->alternatives);
	}
	return condition;
}

void choice_deinit(struct choice *choice)
{
	vec_each(demand, &choice->demands)
		free(demand->alternatives);
	free(choice->demands.items);
}

struct error *choice_take_list(struct choice *choice, const char *column, const char *list)
{
	if (choice_allow_numbers(choice, column, list))
		return NULL;
	return error_new("'%.80s' is not a list such as 0-3,7, of at most %d parts", list,
			 CHOICE_RANGE_LIMIT);
}

PARSED_OPTION(choose_pes, struct choice, choice_take_list(settings, "pe", value))
PARSED_OPTION(choose_snapshot_ids, struct choice, choice_take_list(settings, "snapshot_id", value))

const struct option_spec choice_options[] = {
	{ "pe", 0, "LIST", choose_pes, "only these PEs, such as 0-3,7" },
	{ "snapshot", 0, "LIST", choose_snapshot_ids, "only these snapshots, counted from 1" },
	{ 0 },
};

static struct error *narrow_to_wave(struct choice *choice, struct job *job, int64_t wave_id)
{
	if (!wave_id)
		return NULL;
	if (!db_int(job->db, "SELECT 1 FROM wave_rows WHERE wave_id = ?", SQL_INT(wave_id)))
		return error_new("there is no wave %" PRId64, wave_id);
	allow(choice, "wave_id",
	      xasprintf("%" PRId64 " BETWEEN first_wave_id AND last_wave_id", wave_id));
	return NULL;
}

void go_on_after(struct job *job, const char *label, struct error *error)
{
	if (!error)
		return;
	fflush(stdout);
	error_print(error_wrap(error, "%s", label));
	job->incomplete = true;
}

char *label_snapshot(struct job *job, int64_t snapshot_id)
{
	each_row(row, job->db,
		 "SELECT pe, (SELECT count(*) FROM snapshots o WHERE o.pe = s.pe "
		 "AND (o.sample IS NOT 0 OR s.sample IS 0)) FROM snapshots s "
		 "WHERE snapshot_id = ? AND pe IS NOT NULL",
		 SQL_INT(snapshot_id))
		return row_int(&row, 1) == 1 ? xasprintf("PE %" PRId64, row_int(&row, 0)) :
					       xasprintf("PE %" PRId64 " (snapshot %" PRId64 ")",
							 row_int(&row, 0), snapshot_id);
	return xasprintf("snapshot %" PRId64, snapshot_id);
}

struct error *choose_snapshots(struct job *job, struct choice *choice, int64_t wave_id,
			       struct chosen_snapshots *chosen)
{
	TRY(narrow_to_wave(choice, job, wave_id));

	AUTO_FREE char *condition = choice_condition(choice);
	AUTO_FREE char *sql = xasprintf("SELECT snapshot_id, coalesce(pe, -1) FROM snapshots "
					"WHERE %s ORDER BY pe IS NULL, pe, snapshot_id",
					condition);

	each_row(row, job->db, sql) {
		struct chosen_snapshot snapshot = { .id = row_int(&row, 0),
						    .pe = row_int(&row, 1) };

		TRY(job_snapshot(job, snapshot.id, &snapshot.raw));
		snapshot.label = label_snapshot(job, snapshot.id);
		vec_push(chosen, snapshot);
	}
	TRY(db_check(job->db));
	return chosen->count ? NULL : error_new("no snapshot matches --pe and --snapshot");
}

struct error *require_one_snapshot(const struct chosen_snapshots *chosen, const char *what)
{
	if (chosen->count == 1)
		return NULL;
	return error_new("%s needs one snapshot, and there are %zu; choose with --pe or --snapshot",
			 what, chosen->count);
}

void chosen_snapshots_deinit(struct chosen_snapshots *chosen)
{
	vec_each(snapshot, chosen)
		free(snapshot->label);
	free(chosen->items);
}
