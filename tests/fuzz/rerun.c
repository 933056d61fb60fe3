/* Stands in for libFuzzer: runs each stored input, then seeded cuts and changes of it. */
#include <glob.h>

#include "schema/base/alloc.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

enum { INPUT_LIMIT = 1 << 20 };

__attribute__((weak)) size_t fuzz_changed_runs = 2000;

static void run_changed(const uint8_t *input, size_t size, uint64_t *seed)
{
	if (random_next(seed) % 8 == 0)
		size = random_next(seed) % (size + 1);

	AUTO_FREE uint8_t *copy = xmemdup(input, size);

	for (uint64_t changes = random_next(seed) % 4 + 1; size && changes; changes--) {
		size_t at = random_next(seed) % size;

		copy[at] = (uint8_t)random_next(seed);
	}
	LLVMFuzzerTestOneInput(copy, size);
}

int main(int argc, char **argv)
{
	AUTO_FREE char *pattern = xasprintf("%s/*", argc > 1 ? argv[1] : ".");
	AUTO_FREE uint8_t *buffer = xmalloc(INPUT_LIMIT);
	uint64_t seed = 1;
	glob_t inputs;

	if (glob(pattern, 0, NULL, &inputs)) {
		fprintf(stderr, "no inputs match %s\n", pattern);
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < inputs.gl_pathc; i++) {
		AUTO_FCLOSE FILE *file = must_exist(fopen(inputs.gl_pathv[i], "re"));
		size_t size = fread(buffer, 1, INPUT_LIMIT, file);
		AUTO_FREE uint8_t *input = xmemdup(buffer, size);

		fprintf(stderr, "%s\n", inputs.gl_pathv[i]);
		LLVMFuzzerTestOneInput(input, size);
		for (size_t run = 0; run < fuzz_changed_runs; run += inputs.gl_pathc)
			run_changed(input, size, &seed);
	}
	globfree(&inputs);
	return EXIT_SUCCESS;
}
