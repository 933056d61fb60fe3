/* hold_memory MIB
 *
 * Fills that much memory, prints "ready" and waits. In turn, a mebibyte holds zeros, rising
 * indices, floats between 0 and 1, or noise. */
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/support/test.h"

enum { MIB_WORDS = (1 << 20) / sizeof(uint32_t) };

union word {
	uint32_t integer;
	float real;
};

static union word make_word(size_t index, uint32_t random)
{
	switch (index / MIB_WORDS % 4) {
	case 0:
		return (union word){ 0 };
	case 1:
		return (union word){ (uint32_t)index / 8 + random % 2 };
	case 2:
		return (union word){ .real = (float)random / (float)UINT32_MAX };
	default:
		return (union word){ random };
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return EXIT_USAGE;

	size_t count = strtoul(argv[1], NULL, 10) * MIB_WORDS;
	static volatile uint32_t *words;
	uint64_t seed = 1;

	words = xmalloc(count * sizeof(*words));
	for (size_t i = 0; i < count; i++)
		words[i] = make_word(i, (uint32_t)random_next(&seed)).integer;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}
