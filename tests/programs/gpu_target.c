/* Like host_target, but with a kernel that waits until the input ends.
 *
 *     gpu_target SHMEMGPU KERNEL WORKGROUPS MEMORY [busy | CODE_OBJECT [reused]]
 *
 * MEMORY holds the awaited word: "vram", "plain" for the host's own, or "registered" for the same
 * as libibverbs leaves it. The awaited value is a pointer into the host's heap, so every wave has
 * one in its registers. With "reused", the code object is loaded from a buffer that is then freed.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "fixtures/demo/code.h"
#include "fixtures/kernels/heap.h"
#include "fixtures/runtime/glibc_malloc.h"
#include "tests/support/busy_threads.h"
#include "tests/support/transfers.h"

enum { WORDS_SIZE = 4 << 20, TEXT_SIZE = 32, IMAGE_LIMIT = 120 << 10 };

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

/* The freed buffer joins the block before it, which leaves its header whole. The next owner of
 * both writes only to the debug sections, which are in the last part. */
static struct error *load_and_reuse(struct sim_runtime *runtime, const char *path,
				    struct sim_module **module)
{
	static char bytes[IMAGE_LIMIT];
	AUTO_FCLOSE FILE *file = must_exist(fopen(path, "re"));
	size_t size = fread(bytes, 1, sizeof(bytes), file);
	char *before = glibc_malloc(size), *image = glibc_malloc(size);
	size_t distance = (size_t)(image - before);

	must_exist(glibc_malloc(size));
	TRY(sim_load_memory(runtime, memcpy(image, bytes, size), size, module));
	glibc_free(before);
	glibc_free(image);
	if (glibc_malloc(distance + size) != before)
		return error_new("the buffer was not reused");
	snprintf(image + size - size / 8, TEXT_SIZE, "heap-of-%d", getpid());
	return NULL;
}

static struct error *run(char **argv)
{
	const struct sim_options options = { .gpu = "gfx942", .gpu_program = argv[1] };
	bool is_busy = argv[5] && strcmp(argv[5], "busy") == 0;
	struct sim_runtime *runtime;
	struct sim_module *module;
	char line[TEXT_SIZE];

	TRY(sim_runtime_create(&options, &runtime));
	if (!argv[5] || is_busy)
		TRY(demo_load_code(runtime, options.gpu, "loops", &(struct demo_settings){ 0 },
				   &module));
	else if (argv[6])
		TRY(load_and_reuse(runtime, argv[5], &module));
	else
		TRY(sim_load_file(runtime, argv[5], 0, 0, &module));

	uint64_t *words = allocate_words(runtime, argv[4]);
	void *arguments[] = { words, xasprintf("heap-of-%d", getpid()) };

	TRY(sim_launch(runtime,
		       &(struct sim_launch){ .module = module,
					     .kernel = argv[2],
					     .workgroups = { (uint32_t)strtoul(argv[3], NULL, 10) },
					     .workgroup_size = { 128 },
					     .arguments = arguments,
					     .arguments_size = sizeof(arguments) }));
	while (sim_job_state(runtime) != SIM_JOB_HUNG)
		usleep(1000);
	if (is_busy) {
		start_busy_threads();
		start_blocked_calls();
		start_blocked_transfers();
	}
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
