#include "capture/memory/waves.h"

#include "capture/memory/host_reads.h"
#include "capture/memory/windows.h"
#include "schema/base/bits.h"
#include "schema/base/parallel.h"
#include "schema/replay/lookahead.h"

enum {
	WAVES_PER_BATCH = 64,
	FIRST_PASS_PAGES = 4,
	LOOKAHEAD_PAGE_LIMIT = 256,
	CODE_AROUND_PC = 256,
	WINDOW_BEFORE = 64,
	WINDOW_AFTER = 192,
	/* An instruction adds up to this much to the pointer in a register. */
	UNEXPLAINED_WINDOW_AFTER = 4096,
};

struct wave_worker {
	struct view view;
	struct replayer *replayer;
	struct host_reads trials;
	struct ranges other_reads, code;
	struct map seen_pcs;
};

/* A busy wave can read a great deal. So that such waves cannot use up the limit before a waiting
 * one is reached, each wave first gets a few pages, and those that want more go again. */
struct wave_pass {
	struct copies *copies;
	const struct gpu_state *state;
	struct wave_worker *workers;
	bool is_first;
	bool *unfinished;	       /* for each wave */
	struct wave_outline *outlines; /* likewise */
	atomic_long pages_left;
	struct windows windows, unexplained_windows;
};

static const struct replay_result *replay_within(struct wave_worker *worker,
						 const struct wave *wave, atomic_long *budget)
{
	struct view *view = &worker->view;

	worker->other_reads.list.count = 0;
	view->budget = budget;
	view->over_budget = false;
	view->other_reads = &worker->other_reads;

	const struct replay_result *result = replay_wave(worker->replayer, wave);

	view->other_reads = NULL;
	return result;
}

/* Next to a word in the host's own memory there may be anything, so it gets no neighbours. */
static void keep_neighbours(struct view *view, const struct replay_result *result)
{
	for (const struct wait *wait = result->waits; wait < result->waits + result->wait_count;
	     wait++)
		if (!wait->in_lds)
			view_keep_lines(
				view,
				range_around((struct address_range){ wait->address, wait->size },
					     NEIGHBOUR_BYTES, NEIGHBOUR_BYTES),
				OWNER_SHARED);
}

static void keep_code(struct wave_worker *worker, uint64_t pc)
{
	struct address_range around =
		range_around((struct address_range){ pc, 1 }, CODE_AROUND_PC, CODE_AROUND_PC);

	if (map_get(&worker->seen_pcs, pc))
		return;
	map_put(&worker->seen_pcs, pc, true);
	view_keep_lines(&worker->view, around, OWNER_GPU);
	ranges_add(&worker->code, (struct address_range){ pc, 1 });
}

/* False if replay wanted more pages than it got. */
static bool keep_for_wave(struct wave_pass *pass, struct wave_worker *worker,
			  const struct wave_slot *slot)
{
	struct view *view = &worker->view;
	atomic_long allowance = MIN(FIRST_PASS_PAGES, pass->pages_left), granted = allowance;
	struct wave wave;

	view->budget = NULL;
	if (!wave_read(pass->state, slot, &view->memory, &wave))
		return true;
	keep_code(worker, wave.pc);

	const struct replay_result *result =
		replay_within(worker, &wave, pass->is_first ? &allowance : &pass->pages_left);
	bool finished = !view->over_budget;

	pass->outlines[slot - pass->state->waves.items] =
		(struct wave_outline){ wave.dispatch, result->state, result->site.pc };
	if (allowance != granted)
		pass->pages_left -= granted - MAX(allowance, 0);
	if (!finished && pass->is_first) {
		/* It may have remembered something that it learned without those pages. */
		replayer_destroy(worker->replayer);
		worker->replayer = replayer_create_for(pass->state, &view->memory);
		return false;
	}
	view->budget = &pass->pages_left;
	keep_neighbours(view, result);
	if (worker->other_reads.list.count)
		keep_needed_reads(&worker->trials, &wave, result, &worker->other_reads);
	keep_windows(result->state == WAVE_UNKNOWN || result->state == WAVE_STOPPED ?
			     &pass->unexplained_windows :
			     &pass->windows,
		     view, &wave);
	return finished;
}

static void keep_for_batch(void *context, size_t batch, unsigned worker_number)
{
	struct wave_pass *pass = context;
	struct wave_worker *worker = &pass->workers[worker_number];
	size_t end = MIN((batch + 1) * WAVES_PER_BATCH, pass->state->waves.count);

	if (!worker->replayer) {
		view_init(&worker->view, pass->copies);
		worker->replayer = replayer_create_for(pass->state, &worker->view.memory);
		worker->trials.view = &worker->view;
		worker->trials.gpu = pass->state;
	}
	for (size_t i = batch * WAVES_PER_BATCH; i < end; i++)
		if (pass->is_first || pass->unfinished[i])
			pass->unfinished[i] =
				!keep_for_wave(pass, worker, &pass->state->waves.items[i]);
}

/* Returns how many waves are unfinished. */
static size_t run_pass(struct wave_pass *pass, bool is_first)
{
	size_t count = pass->state->waves.count, unfinished = 0;

	pass->is_first = is_first;
	parallel_for((count + WAVES_PER_BATCH - 1) / WAVES_PER_BATCH, keep_for_batch, pass);
	for (size_t i = 0; i < count; i++)
		unfinished += pass->unfinished[i];
	return unfinished;
}

/* Of what the look-ahead reads, only the GPU's own memory is kept. */
static void keep_for_lookahead(const struct wave_pass *pass)
{
	CLEANUP(ranges_deinit) struct ranges host_reads = { 0 };
	CLEANUP(lookahead_deinit) struct lookahead lookahead = { 0 };
	atomic_long pages_left = LOOKAHEAD_PAGE_LIMIT;
	struct view view;

	view_init(&view, pass->copies);
	view.budget = &pages_left;
	view.other_reads = &host_reads;
	look_ahead(pass->state, &view.memory, pass->outlines, &lookahead);
}

struct wave_needs keep_for_waves(struct copies *copies, const struct gpu_state *state)
{
	unsigned worker_count = parallel_workers();
	AUTO_FREE struct wave_worker *workers = xcalloc(worker_count, sizeof(*workers));
	AUTO_FREE bool *unfinished = xcalloc(state->waves.count + 1, sizeof(*unfinished));
	AUTO_FREE struct wave_outline *outlines =
		xcalloc(state->waves.count + 1, sizeof(*outlines));
	struct address_range span = gpu_memory_span(copies->live);
	struct wave_pass pass = {
		.copies = copies,
		.state = state,
		.workers = workers,
		.unfinished = unfinished,
		.outlines = outlines,
		.pages_left = REPLAY_PAGE_LIMIT,
		.windows = { span, WINDOW_BEFORE, WINDOW_AFTER, WINDOW_PAGE_LIMIT,
			     WINDOW_WAVE_LIMIT },
		.unexplained_windows = { span, WINDOW_BEFORE, UNEXPLAINED_WINDOW_AFTER,
					 UNEXPLAINED_WINDOW_PAGE_LIMIT, GPU_WAVE_LIMIT },
	};
	struct wave_needs needs = { 0 };

	if (run_pass(&pass, true))
		needs.waves_over_limit = run_pass(&pass, false);
	keep_for_lookahead(&pass);
	for (struct wave_worker *worker = workers; worker < workers + worker_count; worker++) {
		vec_each(range, &worker->code.list)
			ranges_add(&needs.code, *range);
		replayer_destroy(worker->replayer);
		host_reads_deinit(&worker->trials);
		ranges_deinit(&worker->other_reads);
		ranges_deinit(&worker->code);
		map_deinit(&worker->seen_pcs);
	}
	return needs;
}
