#include "capture/target/disposition.h"

#include <string.h>

#include "schema/host/proc.h"

static bool mask_holds(const char *status, const char *label, int signal)
{
	const char *line = status ? strstr(status, label) : NULL;

	return line && strtoull(line + strlen(label), NULL, 16) >> (signal - 1) & 1;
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
