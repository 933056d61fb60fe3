/* Like host_target, but with a kernel that waits until the input ends.
 *
 *     gpu_target SHMEMGPU KERNEL WORKGROUPS MEMORY [busy | CODE_OBJECT]
 *
 * MEMORY holds the awaited word: "vram", "pinned", or "plain" for the host's own. The awaited value
 * is a pointer into the host's heap, so every wave has one in its registers. */
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixtures/demo/code.h"
#include "fixtures/kernels/heap.h"
#include "tests/support/busy_threads.h"

enum { WORDS_SIZE = 4 << 20, TEXT_SIZE = 32 };

static uint64_t *allocate_words(struct sim_runtime *runtime, const char *memory)
{
	uint64_t *words = sim_allocate(
		runtime, strcmp(memory, "vram") == 0 ? SIM_HIDDEN_VRAM : SIM_PINNED_HOST,
		WORDS_SIZE);
	char text[TEXT_SIZE] = "";

	if (strcmp(memory, "plain") == 0)
		madvise(words, WORDS_SIZE, MADV_DOFORK);
	snprintf(text, sizeof(text), "neighbour-of-%d", getpid());
	sim_write(runtime, words + HEAP_FLAG + 1, text, sizeof(text));
	return words;
}

static struct error *run(char **argv)
{
	const struct sim_options options = { .gpu = "gfx942", .gpu_program = argv[1] };
	bool is_busy = argv[5] && strcmp(argv[5], "busy") == 0;
	struct sim_runtime *runtime;
	struct sim_module *module;
	char line[TEXT_SIZE];

	TRY(sim_runtime_create(&options, &runtime));
	TRY(argv[5] && !is_busy ? sim_load_file(runtime, argv[5], 0, 0, &module) :
				  demo_load_code(runtime, options.gpu, "loops",
						 &(struct demo_settings){ 0 }, &module));

	uint64_t *words = allocate_words(runtime, argv[4]);
	void *arguments[] = { words, xasprintf("heap-of-%d", getpid()) };

	TRY(sim_launch(runtime,
		       &(struct sim_launch){ .module = module,
					     .kernel = argv[2],
					     .workgroups = { (uint32_t)strtoul(argv[3], NULL, 10) },
					     .workgroup_size = { 128 },
					     .arguments = arguments,
					     .arguments_size = sizeof(arguments) }));
	if (is_busy)
		start_busy_threads();
	printf("ready %p\n", (void *)(words + HEAP_FLAG));
	while (fflush(stdout) == 0 && fgets(line, sizeof(line), stdin))
		puts("alive");
	sim_write(runtime, words + HEAP_FLAG, &arguments[1], sizeof(*arguments));
	hipDeviceSynchronize(runtime);
	print_disturbances();
	_exit(0);
}

int main(int argc, char **argv)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	error_print(argc < 5 ? error_new("too few arguments") : run(argv));
	return 1;
}
