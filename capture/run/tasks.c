#include "capture/run/tasks.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "schema/base/bits.h"
#include "schema/base/clock.h"

struct task_thread {
	struct tasks *tasks;
	void (*work)(void *context);
	void *context;
	pthread_t thread;
	atomic_bool is_done;
};

void tasks_init(struct tasks *tasks)
{
	*tasks = (struct tasks){ .wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
				 .lock = PTHREAD_MUTEX_INITIALIZER };
}

void tasks_deinit(struct tasks *tasks)
{
	close_at(&tasks->wake_fd);
	free(tasks->threads.items);
	free(tasks->deadlines.items);
}

void tasks_wake(const struct tasks *tasks)
{
	eventfd_write(tasks->wake_fd, 1);
}

static void *run_task(void *context)
{
	struct task_thread *task = context;

	task->work(task->context);
	task->is_done = true;
	tasks_wake(task->tasks);
	return NULL;
}

bool tasks_start_thread(struct tasks *tasks, void (*work)(void *context), void *context)
{
	AUTO_FREE struct task_thread *task = xmalloc(sizeof(*task));

	*task = (struct task_thread){ .tasks = tasks, .work = work, .context = context };
	errno = pthread_create(&task->thread, NULL, run_task, task);
	return !errno && vec_push(&tasks->threads, TAKE(task));
}

void tasks_start(struct tasks *tasks, void (*work)(void *context), void *context)
{
	if (tasks_start_thread(tasks, work, context))
		return;
	work(context);
	tasks_wake(tasks);
}

bool tasks_collect(struct tasks *tasks)
{
	size_t kept = 0;

	eventfd_read(tasks->wake_fd, &(eventfd_t){ 0 });
	vec_each(task, &tasks->threads) {
		if ((*task)->is_done) {
			pthread_join((*task)->thread, NULL);
			free(*task);
		} else {
			tasks->threads.items[kept++] = *task;
		}
	}
	tasks->threads.count = kept;
	return kept;
}

uint64_t tasks_next_deadline(struct tasks *tasks)
{
	uint64_t next_ns = UINT64_MAX;

	pthread_mutex_lock(&tasks->lock);
	vec_each(deadline_ns, &tasks->deadlines)
		next_ns = MIN(next_ns, *deadline_ns);
	pthread_mutex_unlock(&tasks->lock);
	return next_ns;
}

uint64_t tasks_begin_deadline(struct tasks *tasks, uint64_t timeout_ns)
{
	uint64_t deadline_ns = timeout_ns ? monotonic_ns() + timeout_ns : UINT64_MAX;

	pthread_mutex_lock(&tasks->lock);
	vec_push(&tasks->deadlines, deadline_ns);
	pthread_mutex_unlock(&tasks->lock);
	tasks_wake(tasks);
	return deadline_ns;
}

void tasks_end_deadline(struct tasks *tasks, uint64_t deadline_ns)
{
	pthread_mutex_lock(&tasks->lock);
	vec_each(each, &tasks->deadlines) {
		if (*each == deadline_ns) {
			*each = tasks->deadlines.items[--tasks->deadlines.count];
			break;
		}
	}
	pthread_mutex_unlock(&tasks->lock);
}
