/* tests/hardware/patterns.hip on the simulated GPU. The arguments are shmemgpu, the code object
 * and, for the fault, one more. */
#include <sys/prctl.h>
#include <unistd.h>

#include "fixtures/runtime/runtime.h"
#include "tests/hardware/patterns_host.h"

static struct sim_runtime *runtime;

static void let_run(void)
{
	sim_wake(runtime);
	while (sim_job_state(runtime) == SIM_JOB_RUNNING)
		usleep(1000);
}

static struct error *run(const char *gpu_program, const char *code, bool faults)
{
	const struct sim_options options = { .gpu = "gfx942", .gpu_program = gpu_program };
	const size_t size = PATTERN_WORDS * sizeof(unsigned);
	struct sim_module *module;

	TRY(sim_runtime_create(&options, &runtime));
	TRY(sim_load_file(runtime, code, 0, 0, &module));

	struct pattern_board *board = sim_allocate(runtime, SIM_PINNED_HOST, sizeof(*board));

	board->buffers[0] = UNMAPPED_ADDRESS;
	for (unsigned i = 0; !faults && i < PATTERN_WORKGROUPS; i++) {
		board->buffers[i] = sim_allocate(runtime, SIM_HIDDEN_VRAM, size);
		sim_write(runtime, board->buffers[i], pattern_of(i), size);
	}
	TRY(sim_launch(runtime,
		       &(struct sim_launch){ .module = module,
					     .kernel = faults ? "follow_bad_pointer" : "await_key",
					     .workgroups = { faults ? 1 : PATTERN_WORKGROUPS },
					     .workgroup_size = { PATTERN_THREADS },
					     .arguments = &board,
					     .arguments_size = sizeof(void *) }));
	if (!faults)
		hold_workgroups(board, let_run);
	if (!hipDeviceSynchronize(runtime))
		return error_new("hipDeviceSynchronize: the GPU has faulted");
	puts("finished");
	fflush(stdout);
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	error_print(argc >= 3 ? run(argv[1], argv[2], argc > 3) : error_new("too few arguments"));
	return EXIT_FAILURE;
}
