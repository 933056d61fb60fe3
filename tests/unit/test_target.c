#include <linux/capability.h>

#include "capture/target/environment.h"
#include "capture/target/obstacle.h"
#include "tests/support/test.h"

/* VARIABLES are separated by spaces. */
static struct environment environment_of(const char *variables)
{
	struct environment environment = { xstrdup(variables), strlen(variables) + 1 };

	for (size_t i = 0; i < environment.size; i++)
		if (environment.text[i] == ' ')
			environment.text[i] = '\0';
	return environment;
}

#define IN_SLURM " SLURM_JOB_ID=77 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_NTASKS=2"
#define OPEN_MPI "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=8"

TEST(ranks_come_from_the_innermost_launcher)
{
	static const struct {
		const char *variables, *expected;
	} cases[] = {
		{ OPEN_MPI " OMPI_MCA_ess_base_jobid=91", "openmpi 3/8 91" },
		{ OPEN_MPI " PMIX_RANK=3 PMIX_NAMESPACE=prterun-a@1" IN_SLURM,
		  "openmpi 3/8 prterun-a@1" },
		{ "PMI_RANK=5 PMI_SIZE=6", "pmi 5/6 " },
		{ "PMI_RANK=1 PMI_SIZE=6" IN_SLURM, "pmi 1/6 77" },
		{ "MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=4 PBS_JOBID=12.head",
		  "mvapich 0/4 12.head" },
		{ "PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.77.2" IN_SLURM,
		  "pmix 1/2 slurm.pmix.77.2" },
		{ "PMIX_RANK=9" IN_SLURM, "pmix 9/-1 77" },
		{ IN_SLURM, "slurm 1/2 77.2" },
		{ "SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_NTASKS=2", " -1/-1 77" },
		{ "PALS_RANKID=2 PMI_SIZE=4 PALS_APID=ab-cd", "pals 2/4 ab-cd" },
		{ "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=3 FLUX_JOB_ID=f2x", "flux 2/3 f2x" },
		{ "RANK=9 WORLD_SIZE=16 TORCHELASTIC_RUN_ID=none" IN_SLURM, "torchrun 9/16 77" },
		{ "RANK=9 WORLD_SIZE=16 TORCHELASTIC_RUN_ID=run4", "torchrun 9/16 run4" },
		{ "RANK=9", " -1/-1 " },
		{ "PMI_RANK=-1 XPMIX_RANK=1 OMPI_COMM_WORLD_RANK= PALS_RANKID=99999999999",
		  " -1/-1 " },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		CLEANUP(environment_deinit)
		struct environment environment = environment_of(cases[i].variables);
		struct identity identity;

		environment_find_rank(&environment, &identity);

		AUTO_FREE char *found =
			xasprintf("%s %d/%d %s", identity.launcher, (int)identity.rank,
				  (int)identity.rank_count, identity.job);

		assert_string_equal(found, cases[i].expected);
	}
}

TEST(a_job_is_named_by_any_of_its_ids)
{
	CLEANUP(environment_deinit)
	struct environment environment = environment_of("PMIX_NAMESPACE=world" IN_SLURM);

	assert_true(environment_is_in_job(&environment, "77"));
	assert_true(environment_is_in_job(&environment, "77.2"));
	assert_true(environment_is_in_job(&environment, "world"));
	assert_false(environment_is_in_job(&environment, "7"));
	assert_false(environment_is_in_job(&environment, "77.3"));
}

TEST(only_listed_variables_are_kept)
{
	CLEANUP(environment_deinit)
	struct environment environment = environment_of(
		"TOKEN=x ROCSHMEM_TOKEN=x RANK=1 RANK=2 RANKS=x RANK ROCSHMEM_BACKEND=ipc");
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	struct fact fact;

	environment_add_facts(&environment, &facts);

	struct cursor cursor = facts_cursor(&facts);

	assert_true(facts_next(&cursor, &fact));
	assert_string_equal(fact_text(&fact, "name"), "RANK");
	assert_string_equal(fact_text(&fact, "value"), "1");
	assert_true(facts_next(&cursor, &fact));
	assert_string_equal(fact_text(&fact, "name"), "ROCSHMEM_BACKEND");
	assert_false(facts_next(&cursor, &fact));
}

TEST(each_obstacle_has_its_remedy)
{
	const struct trace_conditions usual = { .target = { .real_uid = 1000 },
						.self = { .effective_uid = 1000 },
						.is_dumpable = true };
	struct trace_conditions now = usual;

	assert_fails_with(obstacle_explain(&now), "SELinux");
	now.in_container = true;
	assert_fails_with(obstacle_explain(&now), "--cap-add=SYS_PTRACE");
	now.yama_scope = 1;
	assert_fails_with(obstacle_explain(&now), "shmemcap run");
	now = usual;
	now.yama_scope = 2;
	assert_fails_with(obstacle_explain(&now), "ptrace_scope is 2); use sudo");
	now.is_dumpable = false;
	assert_fails_with(obstacle_explain(&now), "PR_SET_DUMPABLE");
	now.target.real_uid = 1001;
	assert_fails_with(obstacle_explain(&now), "another user (uid 1001)");
	now.self.capabilities = 1 << CAP_SYS_PTRACE;
	assert_fails_with(obstacle_explain(&now), "security module");
	now.yama_scope = 3;
	assert_fails_with(obstacle_explain(&now), "reboot");
	now.target.tracer_tid = 42;
	now.tracer_program = "rocgdb";
	assert_fails_with(obstacle_explain(&now), "rocgdb (pid 42) is already tracing it");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranks_come_from_the_innermost_launcher),
		cmocka_unit_test(a_job_is_named_by_any_of_its_ids),
		cmocka_unit_test(only_listed_variables_are_kept),
		cmocka_unit_test(each_obstacle_has_its_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
