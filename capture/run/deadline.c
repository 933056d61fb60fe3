#include "capture/run/deadline.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "schema/base/error.h"

enum { NS_PER_SECOND = 1000000000 };

static void *await(void *context)
{
	struct deadline *deadline = context;

	if (TEMP_FAILURE_RETRY(sem_timedwait(&deadline->met, &deadline->end)) == 0)
		return NULL;

	AUTO_FREE char *adopt = xasprintf("--adopt=%d", deadline->root);

	/* Nothing is printed first, since it may be stderr that holds us up. */
	execl("/proc/self/exe", program_invocation_name, "run", adopt, NULL);
	_exit(EXIT_FAILURE);
}

void deadline_set(struct deadline *deadline, uint64_t timeout_ns, pid_t root)
{
	*deadline = (struct deadline){ .root = root };
	clock_gettime(CLOCK_REALTIME, &deadline->end);

	uint64_t rest_ns = timeout_ns + (uint64_t)deadline->end.tv_nsec;

	deadline->end.tv_sec += (time_t)(rest_ns / NS_PER_SECOND);
	deadline->end.tv_nsec = (long)(rest_ns % NS_PER_SECOND);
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
