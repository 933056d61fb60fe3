#include "capture/run/deadline.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "schema/base/clock.h"

static void *await(void *context)
{
	struct deadline *deadline = context;
	const struct handover *handover = deadline->handover;

	if (TEMP_FAILURE_RETRY(sem_timedwait(&deadline->met, &deadline->end)) == 0)
		return NULL;
	/* SIGUSR1 was a request to us, and could end a command that is no longer watched. */
	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGUSR1 && sigismember(&handover->owed, signal) == 1)
			kill(handover->root, signal);
	/* Nothing is printed first, since it may be stderr that holds us up. */
	execv("/proc/self/exe", handover->successor.words.items);
	_exit(EXIT_FAILURE);
}

void deadline_set(struct deadline *deadline, uint64_t timeout_ns, const struct handover *handover)
{
	*deadline =
		(struct deadline){ .handover = handover,
				   .end = timespec_of_ns(clock_ns(CLOCK_REALTIME) + timeout_ns) };
	sem_init(&deadline->met, 0, 0);
	deadline->is_set =
		timeout_ns && pthread_create(&deadline->thread, NULL, await, deadline) == 0;
}

void deadline_cancel(struct deadline *deadline)
{
	if (!deadline->is_set)
		return;
	sem_post(&deadline->met);
	pthread_join(deadline->thread, NULL);
	deadline->is_set = false;
}
