#include "schema/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "schema/base/bits.h"

enum { WORKER_LIMIT = 64 };

struct parallel_loop {
	void (*work)(void *context, size_t index, unsigned worker);
	void *context;
	size_t count;
	atomic_size_t next_index;
	atomic_uint next_worker;
};

static unsigned worker_count;

static void count_workers(void)
{
	cpu_set_t allowed;
	int count = sched_getaffinity(0, sizeof(allowed), &allowed) ? WORKER_LIMIT :
								      CPU_COUNT(&allowed);

	worker_count = (unsigned)MIN(count, WORKER_LIMIT);
}

unsigned parallel_workers(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, count_workers);
	return worker_count;
}

static void *run_worker(void *argument)
{
	struct parallel_loop *loop = argument;
	unsigned worker = loop->next_worker++;

	for (size_t index; (index = loop->next_index++) < loop->count;)
		loop->work(loop->context, index, worker);
	return NULL;
}

void parallel_for(size_t count, void (*work)(void *context, size_t index, unsigned worker),
		  void *context)
{
	struct parallel_loop loop = { .work = work, .context = context, .count = count };
	pthread_t threads[WORKER_LIMIT];
	size_t started = 0, wanted = MIN(count, parallel_workers());

	/* A thread that cannot start only makes the loop slower. */
	while (started + 1 < wanted && !pthread_create(&threads[started], NULL, run_worker, &loop))
		started++;
	run_worker(&loop);
	while (started)
		pthread_join(threads[--started], NULL);
}
