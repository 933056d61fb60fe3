#include "capture/run/deadline.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "schema/base/clock.h"

static void __attribute__((noreturn)) hand_over(const struct deadline *deadline)
{
	/* SIGUSR1 was a request to us, and could end a command that is no longer watched. */
	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGUSR1 && sigismember(&deadline->owed, signal) == 1)
			kill(deadline->root, signal);
	/* Nothing is printed first, since it may be stderr that holds us up. */
	execv("/proc/self/exe", deadline->successor.words.items);
	_exit(EXIT_FAILURE);
}

static void keep_time(struct deadline *deadline)
{
	pthread_mutex_lock(&deadline->lock);
	while (!deadline->is_work_done) {
		struct timespec end = timespec_of_ns(deadline->end_ns);

		if (!deadline->end_ns)
			pthread_cond_wait(&deadline->changed, &deadline->lock);
		else if (monotonic_ns() < deadline->end_ns)
			pthread_cond_timedwait(&deadline->changed, &deadline->lock, &end);
		else
			hand_over(deadline);
	}
	pthread_mutex_unlock(&deadline->lock);
}

static void announce(struct deadline *deadline, uint64_t end_ns, bool is_work_done)
{
	pthread_mutex_lock(&deadline->lock);
	deadline->end_ns = end_ns;
	deadline->is_work_done = is_work_done;
	pthread_cond_signal(&deadline->changed);
	pthread_mutex_unlock(&deadline->lock);
}

static void *do_work(void *context)
{
	struct deadline *deadline = context;

	deadline->work(deadline);
	announce(deadline, 0, true);
	return NULL;
}

void deadline_supervise(struct deadline *deadline, void (*work)(struct deadline *deadline))
{
	pthread_condattr_t monotonic;
	pthread_t thread;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&deadline->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
	pthread_mutex_init(&deadline->lock, NULL);
	deadline->work = work;
	/* A watch with no time limit is better than none. */
	if (pthread_create(&thread, NULL, do_work, deadline)) {
		work(deadline);
		return;
	}
	keep_time(deadline);
	pthread_join(thread, NULL);
}

void deadline_set(struct deadline *deadline, uint64_t timeout_ns)
{
	announce(deadline, timeout_ns ? monotonic_ns() + timeout_ns : 0, false);
}

void deadline_cancel(struct deadline *deadline)
{
	deadline_set(deadline, 0);
}
