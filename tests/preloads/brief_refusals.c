/* A preloaded library that refuses the first few opens of /proc/PID/mem ($REFUSED is `memory`) or
 * the first few PTRACE_SEIZE calls (`seize`), as the kernel does while a process calls exec. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { REFUSALS = 8 };

static bool refuses(const char *what)
{
	static int count;

	if (strcmp(getenv("REFUSED") ?: "", what) != 0 || count++ >= REFUSALS)
		return false;
	fputs("refused\n", stderr);
	errno = EPERM;
	return true;
}

int open(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);

	mode_t mode = va_arg(arguments, mode_t);

	va_end(arguments);
	if (fnmatch("/proc/*/mem", path, 0) == 0 && refuses("memory"))
		return -1;
	return openat(AT_FDCWD, path, flags, mode);
}

/* The C library's differs from the kernel's only for PEEK requests, which this capture lacks. */
long ptrace(enum __ptrace_request request, ...)
{
	va_list arguments;

	va_start(arguments, request);

	pid_t tid = va_arg(arguments, pid_t);
	void *address = va_arg(arguments, void *), *data = va_arg(arguments, void *);

	va_end(arguments);
	if (request == PTRACE_SEIZE && refuses("seize"))
		return -1;
	return syscall(SYS_ptrace, request, tid, address, data);
}
