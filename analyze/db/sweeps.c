#include "analyze/db/sweeps.h"

#include "schema/base/bits.h"

/* A pause ends a sweep if it is this much longer than the captures that follow it take. */
enum { CLEAR_PAUSE_MS = 5000 };

/* What one command took of one job on one host. */
struct job_capture {
	int64_t time_ms;
	size_t clash; /* the latest earlier capture that holds one of its PEs, from 1; 0 if none */
	bool starts_sweep;
};

struct capture_series {
	VEC(struct job_capture) captures; /* by job, and then by time */
	VEC(struct captured {
		int64_t snapshot_id;
		size_t capture;
	}) snapshots;
};

static void capture_series_deinit(struct capture_series *series)
{
	free(series->captures.items);
	free(series->snapshots.items);
}

static void read_captures(struct db *db, struct capture_series *series)
{
	CLEANUP(map_deinit) struct map last_capture = { 0 }; /* of each PE or process of a job */
	uint64_t last_job = 0;

	each_row(
		row, db,
		"SELECT snapshot_id, job_key, coalesce(CASE WHEN claim THEN role END, process), "
		"min(time_ms) OVER same AS time, min(snapshot_id) OVER same AS first "
		"FROM processes JOIN snapshots USING (snapshot_id) "
		"WINDOW same AS (PARTITION BY job_key, capture) ORDER BY job_key, time, first, 1") {
		uint64_t job = hash_string(1, row_text(&row, 1) ?: "");
		uint64_t who = hash_string(job, row_text(&row, 2));

		if (!series->captures.count || row_int(&row, 0) == row_int(&row, 4))
			vec_push(&series->captures,
				 { row_int(&row, 3), .starts_sweep = job != last_job });

		size_t number = series->captures.count, clash = map_get(&last_capture, who);
		struct job_capture *capture = &series->captures.items[number - 1];

		if (clash != number)
			capture->clash = MAX(capture->clash, clash);
		map_put(&last_capture, who, number);
		vec_push(&series->snapshots, { row_int(&row, 0), number - 1 });
		last_job = job;
	}
}

static int64_t pause_before(const struct job_capture *capture)
{
	return capture->time_ms - capture[-1].time_ms;
}

/* CAPTURE repeats a PE, so a sweep starts with it, or at the longest clear pause since the clash.
 */
static struct job_capture *choose_start(struct job_capture *first, struct job_capture *capture)
{
	struct job_capture *start = capture;

	for (struct job_capture *other = first + capture->clash; other < capture; other++)
		if (pause_before(other) > capture->time_ms - other->time_ms + CLEAR_PAUSE_MS &&
		    pause_before(other) > pause_before(start))
			start = other;
	return start;
}

void find_sweeps(struct db *db)
{
	CLEANUP(capture_series_deinit) struct capture_series series = { 0 };

	read_captures(db, &series);

	struct job_capture *first = series.captures.items;
	size_t start = 0;

	vec_each(capture, &series.captures) {
		if (capture->clash > start)
			start = (size_t)(choose_start(first, capture) - first);
		first[start].starts_sweep = true;
	}
	vec_each(snapshot, &series.snapshots) {
		if (first[snapshot->capture].starts_sweep)
			start = snapshot->capture;
		db_int(db, "UPDATE processes SET sweep = ? WHERE snapshot_id = ?", SQL_INT(start),
		       SQL_INT(snapshot->snapshot_id));
	}
}
