#include "capture/target/disposition.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "schema/host/proc.h"

static struct proc_status status_of(pid_t tid)
{
	struct proc_status status;

	return proc_read_status(tid, &status) ? status : (struct proc_status){ 0 };
}

enum disposition disposition_of(pid_t tid, int signal)
{
	struct proc_status status = status_of(tid);

	if (status.caught >> (signal - 1) & 1)
		return SIGNAL_CAUGHT;
	return status.ignored >> (signal - 1) & 1 ? SIGNAL_IGNORED : SIGNAL_DEFAULT;
}

bool signal_is_blocked(pid_t tid, int signal)
{
	return status_of(tid).blocked >> (signal - 1) & 1;
}

bool has_signal_to_take(pid_t tid)
{
	struct proc_status status = status_of(tid);

	return status.pending & ~status.blocked;
}

void send_to_main_thread(pid_t pid, int signal, bool even_if_blocked)
{
	if (proc_has_exited(pid) || (!even_if_blocked && signal_is_blocked(pid, signal)) ||
	    syscall(SYS_tgkill, pid, pid, signal))
		kill(pid, signal);
}
