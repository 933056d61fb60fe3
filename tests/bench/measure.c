/* measure COMMAND...
 *
 * Runs a command with its output discarded, and prints its wall seconds, CPU seconds and peak
 * bytes. A child starts with its parent's peak, so Python cannot measure a small one itself. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schema/base/clock.h"
#include "schema/base/error.h"

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return EXIT_USAGE;

	uint64_t start = monotonic_ns();
	pid_t child = fork();
	struct rusage usage;
	int status;

	if (child == 0) {
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execvp(argv[1], argv + 1);
		perror(argv[1]);
		_exit(EXIT_FAILURE);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		return EXIT_FAILURE;
	printf("%f %f %ld\n", (double)(monotonic_ns() - start) / 1e9,
	       seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss * 1024);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
