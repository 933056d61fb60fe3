/* What a job does when the queries on its tables fail. */
#include <string.h>

#include "analyze/db/load/job.h"
#include "tests/support/test.h"

#define SAMPLES SOURCE_DIR "/fixtures/dumps/format-1"

static char warnings[4096];

static void keep_warning(struct error *warning)
{
	size_t used = strlen(warnings);

	snprintf(warnings + used, sizeof(warnings) - used, "%s\n", warning->message);
	error_destroy(warning);
}

static struct error *fail_if(struct db *db, void *condition)
{
	return db_int(db, condition) ? error_new("too much") : db_check(db);
}

/* The two PEs of the stored job, and a file that is not there. */
static struct error *open_failing_if(const char *condition, struct job **job)
{
	static struct job_options options = { .gather = fail_if };
	char *inputs[] = { SAMPLES, SAMPLES "/missing.zst" };

	options.context = (void *)condition;
	*warnings = '\0';
	return job_open(inputs, COUNT_OF(inputs), &options, keep_warning, job);
}

TEST(a_dump_that_fails_alone_is_left_out)
{
	CLEANUP(job_close_at) struct job *job = NULL;
	struct snapshot *snapshot;

	assert_ok(open_failing_if("SELECT 1 FROM snapshots WHERE pe = 0", &job));
	assert_true(job->incomplete);
	assert_string_equal(warnings, SAMPLES "/missing.zst: No such file or directory\n" SAMPLES
					      "/pe0_pid_25418_node1_1.zst: too much\n");
	assert_int_equal(db_int(job->db, "SELECT count(*) FROM failed_inputs"), 2);
	assert_true(db_int(job->db, "SELECT missing_pes = 'PE 0' FROM rounds"));
	assert_ok(job_snapshot(job, 1, &snapshot));
	assert_fails_with(job_snapshot(job, 2, &snapshot), "there is no snapshot 2");
}

TEST(no_dump_is_blamed_for_what_only_all_together_cause)
{
	struct job *job = NULL;

	assert_fails_with(open_failing_if("SELECT count(*) > 1 FROM snapshots", &job), "too much");
	assert_null(strstr(warnings, "too much"));
}

TEST(nothing_is_left_if_every_dump_fails)
{
	struct job *job = NULL;

	assert_fails_with(open_failing_if("SELECT 1", &job), "no input could be loaded");
	assert_non_null(strstr(warnings, "pe1_pid_25419_node1_1.zst: too much"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dump_that_fails_alone_is_left_out),
		cmocka_unit_test(no_dump_is_blamed_for_what_only_all_together_cause),
		cmocka_unit_test(nothing_is_left_if_every_dump_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
