#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "capture/command/capture_command.h"
#include "capture/run/run.h"

/* Or a dump or a socket would take the number of a closed stream. Writes to it still fail, and a
 * command that we start finds it closed. */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	reserve_standard_streams();
	if (argc > 1 && strcmp(argv[1], "run") == 0)
		return run_main(argc - 1, argv + 1);
	return capture_main(argc, argv);
}
