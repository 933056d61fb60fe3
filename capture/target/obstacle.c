#include "capture/target/obstacle.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

enum { YAMA_RELATIVES = 1, YAMA_ADMINISTRATORS, YAMA_NOBODY };

#define CONTAINER_REMEDY                                                              \
	"start the container with --cap-add=SYS_PTRACE (and, if that is not enough, " \
	"--security-opt seccomp=unconfined), or run shmemcap outside it"

struct error *obstacle_explain(const struct trace_conditions *conditions)
{
	const struct proc_status *target = &conditions->target, *self = &conditions->self;
	bool privileged = self->capabilities >> CAP_SYS_PTRACE & 1;
	const char *as_root = conditions->in_container ? CONTAINER_REMEDY : "use sudo";

	if (target->tracer_tid)
		return error_new("%s (pid %d) is already tracing it; detach that first",
				 conditions->tracer_program, target->tracer_tid);
	if (conditions->yama_scope >= YAMA_NOBODY)
		return error_new("Yama forbids all ptrace (kernel.yama.ptrace_scope is 3); "
				 "an administrator must lower that and reboot");
	if (!privileged && target->real_uid != self->effective_uid)
		return error_new("it belongs to another user (uid %u); run shmemcap as that user, "
				 "or %s",
				 target->real_uid, as_root);
	if (!privileged && !conditions->is_dumpable)
		return error_new("it is protected from its owner (set-uid, file capabilities or "
				 "PR_SET_DUMPABLE); %s",
				 as_root);
	if (!privileged && conditions->yama_scope == YAMA_ADMINISTRATORS)
		return error_new("Yama allows ptrace only with CAP_SYS_PTRACE "
				 "(kernel.yama.ptrace_scope is 2); %s",
				 as_root);
	if (!privileged && conditions->yama_scope == YAMA_RELATIVES)
		return error_new("Yama allows ptrace only of descendants (kernel.yama.ptrace_scope "
				 "is 1); start the job with `shmemcap run --`, or have an "
				 "administrator set it to 0, or %s",
				 as_root);
	if (conditions->in_container)
		return error_new("ptrace is denied in this container; " CONTAINER_REMEDY);
	return error_new("ptrace is denied, by %s; ask an administrator to allow it",
			 self->has_seccomp_filter ?
				 "a seccomp filter or a security module" :
				 "a security module such as SELinux or AppArmor, or because the "
				 "process has capabilities or groups that shmemcap lacks");
}

static int read_yama_scope(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
	int digit = file ? fgetc(file) : EOF;

	return digit == EOF ? 0 : digit - '0';
}

static bool is_in_container(void)
{
	return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
	       getenv("KUBERNETES_SERVICE_HOST") || getenv("APPTAINER_CONTAINER");
}

struct error *obstacle_find(pid_t tid)
{
	struct trace_conditions conditions = { .yama_scope = read_yama_scope(),
					       .in_container = is_in_container() };
	AUTO_FREE char *memory_path = xasprintf("/proc/%d/mem", tid);
	struct proc_status tracer;
	struct stat memory;

	if (proc_has_exited(tid) || !proc_read_status(tid, &conditions.target) ||
	    stat(memory_path, &memory))
		return proc_gone();
	proc_read_status(getpid(), &conditions.self);
	/* A tracer is a thread, but people know its process. */
	if (proc_read_status(conditions.target.tracer_tid, &tracer))
		conditions.target.tracer_tid = tracer.pid;

	AUTO_FREE char *tracer_program = proc_program(conditions.target.tracer_tid);

	conditions.tracer_program = tracer_program;
	conditions.is_dumpable = memory.st_uid == conditions.target.effective_uid;

	struct error *error = obstacle_explain(&conditions);

	error->code = conditions.target.tracer_tid ? EBUSY : EPERM;
	return error;
}
