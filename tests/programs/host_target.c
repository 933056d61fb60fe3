/* A process with no GPU, to be captured. Each argument adds a trait. It prints "ready", answers
 * each line with "alive", and at the end of its input says whether it was disturbed. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "schema/base/alloc.h"
#include "tests/support/busy_threads.h"
#include "tests/support/test.h"
#include "tests/support/transfers.h"

enum { NOISE_WORDS = 2 << 20, TEXT_SIZE = 64 };

char included_table[TEXT_SIZE];
static char *volatile on_heap;
static uint64_t *volatile noise;

/* A parent cannot be stopped until the child that shares its memory has ended. */
static void *sleep_uninterruptibly(void *unused)
{
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	if (vfork() == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	puts("woken");
	fflush(stdout);
	return unused;
}

static void make_noise(void)
{
	uint64_t seed = 1;

	noise = xcalloc(NOISE_WORDS, sizeof(*noise));
	for (size_t i = 0; i < NOISE_WORDS; i++)
		noise[i] = random_next(&seed);
}

__attribute__((noinline)) static void *answer_lines(void *unused)
{
	char on_stack[TEXT_SIZE], line[TEXT_SIZE];

	snprintf(on_stack, sizeof(on_stack), "stack-of-%d", getpid());
	on_heap = xasprintf("heap-of-%d", getpid());
	snprintf(included_table, sizeof(included_table), "table-of-%d", getpid());
	printf("ready %p %p\n", (void *)on_heap, (void *)on_stack);
	while (fflush(stdout) == 0 && fgets(line, sizeof(line), stdin))
		puts("alive");
	print_disturbances();
	(void)unused;
	_exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "calls") == 0)
			start_blocked_calls();
		if (strcmp(argv[i], "busy") == 0)
			start_busy_threads();
		if (strcmp(argv[i], "blocked") == 0)
			start_blocked_transfers();
		if (strcmp(argv[i], "flowing") == 0)
			start_flowing_transfers();
		if (strcmp(argv[i], "noise") == 0)
			make_noise();
		if (strcmp(argv[i], "protected") == 0)
			prctl(PR_SET_DUMPABLE, 0);
		if (strcmp(argv[i], "unstoppable") == 0)
			pthread_create(&thread, NULL, sleep_uninterruptibly, NULL);
		if (strcmp(argv[i], "leaderless") == 0) {
			pthread_create(&thread, NULL, answer_lines, NULL);
			pthread_exit(NULL);
		}
	}
	answer_lines(NULL);
	return 1;
}
