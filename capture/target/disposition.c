#include "capture/target/disposition.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "schema/host/proc.h"

static uint64_t mask_of(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;

	return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

static bool mask_holds(const char *status, const char *label, int signal)
{
	return mask_of(status, label) >> (signal - 1) & 1;
}

enum disposition disposition_of(pid_t tid, int signal)
{
	AUTO_FREE char *status = proc_read(tid, "status", NULL);

	if (mask_holds(status, "\nSigCgt:", signal))
		return SIGNAL_CAUGHT;
	return mask_holds(status, "\nSigIgn:", signal) ? SIGNAL_IGNORED : SIGNAL_DEFAULT;
}

bool signal_is_blocked(pid_t tid, int signal)
{
	AUTO_FREE char *status = proc_read(tid, "status", NULL);

	return mask_holds(status, "\nSigBlk:", signal);
}

bool has_signal_to_take(pid_t tid)
{
	AUTO_FREE char *status = proc_read(tid, "status", NULL);

	return mask_of(status, "\nShdPnd:") & ~mask_of(status, "\nSigBlk:");
}

void send_to_main_thread(pid_t pid, int signal, bool even_if_blocked)
{
	if (proc_has_exited(pid) || (!even_if_blocked && signal_is_blocked(pid, signal)) ||
	    syscall(SYS_tgkill, pid, pid, signal))
		kill(pid, signal);
}
