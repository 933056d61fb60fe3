#include "analyze/db/load/pipeline.h"

#include <pthread.h>
#include <stdbool.h>

#include "schema/base/alloc.h"
#include "schema/base/parallel.h"

/* Limits how many items are in progress, which bounds the memory. */
enum { ITEMS_PER_WORKER = 2 };

struct pipeline_item {
	unsigned stage;
	size_t tasks, taken, done;
};

struct board {
	const struct pipeline *pipeline;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct pipeline_item *items;
	size_t begun, committed;
	bool is_prepared, is_committing;
};

/* Each of these is called with the lock held, and drops it while it works. */

static bool try_commit(struct board *board)
{
	const struct pipeline *pipeline = board->pipeline;
	size_t next = board->committed;
	bool prepared = board->is_prepared;

	if (board->is_committing ||
	    (prepared &&
	     (next == board->begun || board->items[next].stage < pipeline->stage_count)))
		return false;
	board->is_committing = true;
	pthread_mutex_unlock(&board->lock);
	if (prepared)
		pipeline->commit(pipeline->context, next);
	else
		pipeline->prepare(pipeline->context);
	pthread_mutex_lock(&board->lock);
	board->committed += prepared;
	board->is_prepared = true;
	board->is_committing = false;
	pthread_cond_broadcast(&board->changed);
	return true;
}

static bool try_task(struct board *board, size_t index, unsigned worker)
{
	const struct pipeline *pipeline = board->pipeline;
	struct pipeline_item *item = &board->items[index];
	unsigned stage = item->stage;

	if (item->taken == item->tasks)
		return false;

	size_t task = item->taken++;

	pthread_mutex_unlock(&board->lock);
	pipeline->run_task(pipeline->context, index, stage, task, worker);
	pthread_mutex_lock(&board->lock);
	if (++item->done < item->tasks)
		return true;
	for (*item = (struct pipeline_item){ .stage = stage };
	     !item->tasks && ++item->stage < pipeline->stage_count;)
		item->tasks = pipeline->count_tasks(pipeline->context, index, item->stage);
	pthread_cond_broadcast(&board->changed);
	return true;
}

static bool try_new_item(struct board *board, size_t *own, unsigned worker)
{
	if (board->begun == board->pipeline->item_count ||
	    board->begun - board->committed >= ITEMS_PER_WORKER * parallel_workers())
		return false;
	*own = board->begun++;
	board->items[*own].tasks = 1;
	return try_task(board, *own, worker);
}

static bool try_helping(struct board *board, size_t *own, unsigned worker)
{
	for (size_t index = board->committed; index < board->begun; index++) {
		if (try_task(board, index, worker)) {
			*own = index;
			return true;
		}
	}
	return false;
}

static void work(void *context, size_t unused, unsigned worker)
{
	struct board *board = context;
	size_t own = 0;

	(void)unused;
	pthread_mutex_lock(&board->lock);
	while (!board->is_prepared || board->committed < board->pipeline->item_count)
		if (!try_commit(board) && !try_task(board, own, worker) &&
		    !try_new_item(board, &own, worker) && !try_helping(board, &own, worker))
			pthread_cond_wait(&board->changed, &board->lock);
	pthread_mutex_unlock(&board->lock);
}

void pipeline_run(const struct pipeline *pipeline)
{
	AUTO_FREE struct pipeline_item *items = xcalloc(pipeline->item_count + 1, sizeof(*items));
	struct board board = { pipeline, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
			       .items = items };

	parallel_for(parallel_workers(), work, &board);
}
