#include "capture/target/identity.h"

#include <string.h>
#include <unistd.h>

#include "capture/target/environment.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

/* The kernel's own figure, in whole seconds, so that every capture of a process gets the same. */
static int64_t boot_time_ms(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		if (strncmp(line, "btime ", strlen("btime ")) == 0)
			return 1000 * strtoll(line + strlen("btime "), NULL, 10);
	return 0;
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

uid_t invoking_user(void)
{
	const char *text = getuid() == 0 ? getenv("SUDO_UID") : NULL;
	uint64_t uid;

	return text && text_to_u64(text, &uid) ? (uid_t)uid : getuid();
}
