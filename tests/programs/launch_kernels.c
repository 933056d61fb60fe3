/* Launches one short kernel after another on the simulated GPU. After a line of input it idles, and
 * after a second it hangs. The arguments are shmemgpu and a code object of loops.hip. */
#include <poll.h>
#include <unistd.h>

#include "fixtures/runtime/runtime.h"

enum { HEAP_SIZE = 4096 };

static struct error *run(const char *gpu_program, const char *code)
{
	const struct sim_options options = { .gpu = "gfx942", .gpu_program = gpu_program };
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct sim_runtime *runtime;
	struct sim_module *module;

	TRY(sim_runtime_create(&options, &runtime));
	TRY(sim_load_file(runtime, code, 0, 0, &module));

	struct {
		void *words;
		long awaited;
	} arguments = { sim_allocate(runtime, SIM_VRAM, HEAP_SIZE), 0 };
	const struct sim_launch launch = { .module = module,
					   .kernel = "loop_global",
					   .arguments = &arguments,
					   .arguments_size = sizeof(arguments) };

	printf("ready %d\n", getpid());
	fflush(stdout);
	while (poll(&input, 1, 20) == 0) {
		hipDeviceSynchronize(runtime);
		TRY(sim_launch(runtime, &launch));
	}
	getchar();
	getchar();
	arguments.awaited = 1;
	TRY(sim_launch(runtime, &launch));
	hipDeviceSynchronize(runtime);
	return NULL;
}

int main(int argc, char **argv)
{
	struct error *error = argc == 3 ? run(argv[1], argv[2]) : error_new("needs two arguments");

	if (error)
		error_print(error);
	return EXIT_FAILURE;
}
