#include <string.h>

#include "capture/command/capture_command.h"
#include "capture/run/run.h"

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "run") == 0)
		return run_main(argc - 1, argv + 1);
	return capture_main(argc, argv);
}
