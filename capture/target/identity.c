#include "capture/target/identity.h"

#include <string.h>
#include <unistd.h>

#include "capture/target/environment.h"
#include "schema/base/bits.h"
#include "schema/base/clock.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

/* Every capture of a process must get the same figure, and /proc/stat has only whole seconds. The
 * coarse clocks advance together, so between two ticks their difference is exact. Time spent
 * suspended is rounded up to seconds. */
static int64_t boot_time_ms(void)
{
	uint64_t awake, now;

	do {
		awake = clock_ns(CLOCK_MONOTONIC_COARSE);
		now = clock_ns(CLOCK_REALTIME_COARSE);
	} while (awake != clock_ns(CLOCK_MONOTONIC_COARSE));

	uint64_t uptime = clock_ns(CLOCK_BOOTTIME) + NS_PER_SECOND - 1;
	uint64_t suspended_s = (uptime - MIN(monotonic_ns(), uptime)) / NS_PER_SECOND;

	return (int64_t)((now - awake) / (NS_PER_SECOND / 1000) - suspended_s * 1000);
}

struct error *identity_read(pid_t pid, struct identity *identity)
{
	pid_t live = proc_live_thread(pid);
	struct proc_status status;
	struct proc_stat stat;

	if (!live || !proc_read_status(pid, &status) || !proc_read_stat(pid, &stat))
		return proc_gone();

	CLEANUP(environment_deinit) struct environment environment = environment_read(live);
	AUTO_FREE char *program = proc_program(live);

	*identity = (struct identity){
		.pid = pid,
		.inner_pid = status.inner_pid,
		.parent_pid = status.parent_pid,
		.start_time_ms =
			boot_time_ms() + (int64_t)stat.start_ticks * 1000 / sysconf(_SC_CLK_TCK),
	};
	snprintf(identity->program, sizeof(identity->program), "%s", program);
	gethostname(identity->host, sizeof(identity->host) - 1);
	environment_find_rank(&environment, identity);
	return NULL;
}

bool identity_has_own_rank(const struct identity *identity, const struct identity *ancestor)
{
	return identity->rank != UNKNOWN_RANK &&
	       (identity->rank != ancestor->rank ||
		strcmp(identity->launcher, ancestor->launcher) != 0);
}

/* These carry a job's command line or variables, but are no rank of it. */
static const char *const helpers[] = {
	"shmemcap",   "shmemanalyze", "srun",	 "salloc",	  "sbatch",
	"slurmstepd", "mpirun",	      "mpiexec", "mpiexec.hydra", "hydra_pmi_proxy",
	"mpirun_rsh", "mpispawn",     "orterun", "orted",	  "prterun",
	"prte",	      "prted",	      "palsd",	 "flux-shell",	  "ssh",
	"pdsh",	      "sudo",	      "timeout", "time",	  "tee",
	"sh",	      "bash",	      "dash",	 "zsh",		  "ksh",
	"csh",	      "tcsh",	      "fish",
};

bool program_is_shell_or_launcher(const char *program)
{
	return array_find(helper, helpers, strcmp(program, *helper) == 0);
}

uid_t invoking_user(void)
{
	const char *text = getuid() == 0 ? getenv("SUDO_UID") : NULL;
	uint64_t uid;

	return text && text_to_u64(text, &uid) ? (uid_t)uid : getuid();
}
