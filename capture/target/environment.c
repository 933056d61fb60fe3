#include "capture/target/environment.h"

#include "schema/base/text.h"
#include "schema/host/proc.h"

struct launcher {
	const char *name, *rank, *rank_count, *local_rank, *job;
};

/* Innermost first: each of these may be started by one below it, and inherits its variables. */
static const struct launcher launchers[] = {
	{ "torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK", "TORCHELASTIC_RUN_ID" },
	{ "openmpi", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
	  "OMPI_MCA_ess_base_jobid" },
	{ "mvapich", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK",
	  "MPIRUN_ID" },
	{ "pmi", "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "PMI_JOBID" },
	{ "pmix", "PMIX_RANK", NULL, NULL, "PMIX_NAMESPACE" },
	{ "pals", "PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_RANKID", "PALS_APID" },
	{ "flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", "FLUX_JOB_ID" },
	{ "slurm", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", NULL },
};
static const struct launcher *const torchrun = &launchers[0];
static const struct launcher *const slurm = &launchers[COUNT_OF(launchers) - 1];

static const char *const scheduler_jobs[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID" };

static const char *const other_listed_variables[] = {
	"SLURM_STEP_ID",
	"ROCSHMEM_BACKEND",
	"ROCSHMEM_DEBUG_LEVEL",
	"ROCSHMEM_DISABLE_MIXED_IPC",
	"ROCSHMEM_GDA_PROVIDER",
	"ROCSHMEM_HEAP_ALLOCATOR_TYPE",
	"ROCSHMEM_HEAP_SIZE",
	"ROCSHMEM_MAX_NUM_CONTEXTS",
	"ROCSHMEM_MAX_NUM_HOST_CONTEXTS",
	"ROCSHMEM_MAX_NUM_TEAMS",
	"ROCSHMEM_UNIQUEID_WITH_MPI",
	"ROCSHMEM_USE_IB_HCA",
	"HIP_VISIBLE_DEVICES",
	"ROCR_VISIBLE_DEVICES",
	"HSA_ENABLE_DEBUG",
};

struct environment environment_read(pid_t pid)
{
	struct environment environment = { 0 };

	environment.text = proc_read(pid, "environ", &environment.size);
	return environment;
}

void environment_deinit(struct environment *environment)
{
	free(environment->text);
}

/* NULL if it is not set, or empty. */
static const char *environment_get(const struct environment *environment, const char *name)
{
	size_t length = name ? strlen(name) : 0;

	for (size_t at = 0; length && at < environment->size;) {
		const char *variable = environment->text + at;

		if (strncmp(variable, name, length) == 0 && variable[length] == '=')
			return variable[length + 1] ? variable + length + 1 : NULL;
		at += strlen(variable) + 1;
	}
	return NULL;
}

static int64_t get_number(const struct environment *environment, const char *name)
{
	const char *text = environment_get(environment, name);
	uint64_t number;

	return text && text_to_u64(text, &number) && number <= INT32_MAX ? (int64_t)number :
									   UNKNOWN_RANK;
}

static int64_t rank_under(const struct environment *environment, const struct launcher *launcher)
{
	/* RANK alone could mean anything. */
	if (launcher == torchrun && get_number(environment, launcher->rank_count) == UNKNOWN_RANK)
		return UNKNOWN_RANK;
	/* A batch script and all that it starts have rank 0, but are in no ordinary step. */
	if (launcher == slurm && environment_get(environment, "SLURM_JOB_ID") &&
	    get_number(environment, "SLURM_STEP_ID") == UNKNOWN_RANK)
		return UNKNOWN_RANK;
	return get_number(environment, launcher->rank);
}

static const char *job_under(const struct environment *environment, const struct launcher *launcher)
{
	const char *job = environment_get(environment, launcher->job);

	return job && strcmp(job, "none") != 0 ? job : NULL; /* torchrun's default */
}

static char *slurm_step(const struct environment *environment)
{
	const char *job = environment_get(environment, "SLURM_JOB_ID");
	const char *step = environment_get(environment, "SLURM_STEP_ID");

	return job && step ? xasprintf("%s.%s", job, step) : NULL;
}

/* The id must be the same on every node. An outer launcher may have started each node apart, so
 * its id counts only if it gave this process the same rank. */
static char *find_job(const struct environment *environment, const struct launcher *innermost,
		      int64_t rank)
{
	for (const struct launcher *launcher = innermost; launcher && launcher < slurm;
	     launcher++) {
		const char *job = job_under(environment, launcher);

		if (job && rank_under(environment, launcher) == rank)
			return xstrdup(job);
		if (launcher == torchrun)
			break;
	}

	char *step = innermost == slurm ? slurm_step(environment) : NULL;

	for (size_t i = 0; !step && i < COUNT_OF(scheduler_jobs); i++)
		if (environment_get(environment, scheduler_jobs[i]))
			return xstrdup(environment_get(environment, scheduler_jobs[i]));
	return step;
}

void environment_find_rank(const struct environment *environment, struct identity *identity)
{
	const struct launcher *innermost = NULL;

	identity->rank = identity->rank_count = UNKNOWN_RANK;
	for (const struct launcher *launcher = launchers; launcher <= slurm; launcher++) {
		int64_t rank = rank_under(environment, launcher);

		if (rank != UNKNOWN_RANK && !innermost) {
			innermost = launcher;
			identity->rank = rank;
		}
		if (innermost && rank == identity->rank && identity->rank_count == UNKNOWN_RANK)
			identity->rank_count = get_number(environment, launcher->rank_count);
	}

	AUTO_FREE char *job = find_job(environment, innermost, identity->rank);

	snprintf(identity->job, sizeof(identity->job), "%s", job ? job : "");
	snprintf(identity->launcher, sizeof(identity->launcher), "%s",
		 innermost ? innermost->name : "");
}

static bool equals(const char *text, const char *id)
{
	return text && strcmp(text, id) == 0;
}

bool environment_is_in_job(const struct environment *environment, const char *id)
{
	AUTO_FREE char *step = slurm_step(environment);
	bool found = equals(step, id);

	for (size_t i = 0; i < COUNT_OF(scheduler_jobs); i++)
		found |= equals(environment_get(environment, scheduler_jobs[i]), id);
	for (size_t i = 0; i < COUNT_OF(launchers); i++)
		found |= equals(job_under(environment, &launchers[i]), id);
	return found;
}

static bool is_listed(const char *name)
{
	bool found = false;

	for (const struct launcher *launcher = launchers; launcher <= slurm; launcher++)
		found |= equals(launcher->rank, name) || equals(launcher->rank_count, name) ||
			 equals(launcher->local_rank, name) || equals(launcher->job, name);
	for (size_t i = 0; i < COUNT_OF(scheduler_jobs); i++)
		found |= equals(scheduler_jobs[i], name);
	for (size_t i = 0; i < COUNT_OF(other_listed_variables); i++)
		found |= equals(other_listed_variables[i], name);
	return found;
}

void environment_add_facts(const struct environment *environment, struct facts *facts)
{
	for (size_t at = 0; at < environment->size; at += strlen(environment->text + at) + 1) {
		const char *variable = environment->text + at;
		size_t length = strcspn(variable, "=");
		AUTO_FREE char *name = xasprintf("%.*s", (int)length, variable);

		/* Of a variable that is set twice, the first counts. */
		if (is_listed(name) && environment_get(environment, name) == variable + length + 1)
			FACT(facts, "environment", FACT_TEXT("name", name),
			     FACT_TEXT("value", variable + length + 1));
	}
}
