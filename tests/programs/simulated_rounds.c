/* tests/hardware/hang.hip on the simulated GPU. The arguments are shmemgpu and the code object. */
#include <sys/prctl.h>
#include <unistd.h>

#include "fixtures/runtime/runtime.h"
#include "tests/hardware/host.h"

static struct sim_runtime *runtime;

static void let_run(void)
{
	sim_wake(runtime);
	while (sim_job_state(runtime) == SIM_JOB_RUNNING)
		usleep(1000);
}

static struct error *run(const char *gpu_program, const char *code)
{
	const struct sim_options options = { .gpu = "gfx942", .gpu_program = gpu_program };
	struct sim_module *module;

	TRY(sim_runtime_create(&options, &runtime));
	TRY(sim_load_file(runtime, code, 0, 0, &module));

	void *arguments[] = {
		sim_allocate(runtime, SIM_PINNED_HOST, sizeof(struct round_board)),
		sim_allocate(runtime, SIM_HIDDEN_VRAM, ROUND_WORKGROUPS * sizeof(unsigned)),
	};

	TRY(sim_launch(runtime, &(struct sim_launch){ .module = module,
						      .kernel = "rounds",
						      .workgroups = { ROUND_WORKGROUPS },
						      .workgroup_size = { ROUND_THREADS },
						      .arguments = arguments,
						      .arguments_size = sizeof(arguments) }));
	play_rounds(arguments[0], arguments[1], let_run);
	hipDeviceSynchronize(runtime);
	print_result(arguments[0]);
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	error_print(argc == 3 ? run(argv[1], argv[2]) : error_new("needs two arguments"));
	return EXIT_FAILURE;
}
