/* distinct_stacks RANK
 *
 * Blocks five threads and prints "ready". No two threads of a job have the same stack: the bits of
 * a thread's number choose between two functions at each of 16 levels. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 5, LEVELS = 16 };

static pthread_barrier_t all_arrived;

/* Volatile, so that the compiler cannot turn the recursion into a loop. */
static int (*volatile steps[2])(uintptr_t number, int level);

static __attribute__((noinline)) int block(void)
{
	if (pthread_barrier_wait(&all_arrived)) {
		puts("ready");
		fflush(stdout);
	}
	return pause();
}

static __attribute__((noinline)) int left(uintptr_t number, int level)
{
	return (level ? steps[number & 1](number >> 1, level - 1) : block()) + 1;
}

static __attribute__((noinline)) int right(uintptr_t number, int level)
{
	return (level ? steps[number & 1](number >> 1, level - 1) : block()) + 2;
}

static void *work(void *number)
{
	left((uintptr_t)number, LEVELS);
	return NULL;
}

int main(int argc, char **argv)
{
	uintptr_t first = argc == 2 ? strtoul(argv[1], NULL, 10) * THREADS : 0;
	pthread_t thread;

	steps[0] = left;
	steps[1] = right;
	pthread_barrier_init(&all_arrived, NULL, THREADS);
	for (uintptr_t i = 1; i < THREADS; i++)
		pthread_create(&thread, NULL, work, (void *)(first + i));
	work((void *)first);
}
