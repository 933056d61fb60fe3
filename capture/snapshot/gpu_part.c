#include "capture/snapshot/gpu_part.h"

#include <errno.h>

#include "capture/memory/waves.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/host/proc.h"

const char *gpu_status_name(enum gpu_status status)
{
	static const char *const names[] = { "none", "captured", "partial", "failed" };

	return names[status];
}

void gpu_part_open(struct gpu_part *gpu, const struct live_memory *live)
{
	*gpu = (struct gpu_part){ 0 };
	gpu->has_device_open = proc_has_open(proc_live_thread(live->pid), KFD_DEVICE_PATH);
	gpu->looks_used = gpu->has_device_open || host_maps_use_gpu(&live->maps);
	gpu->driver_error = driver_open(live->pid, &gpu->driver);
}

/* An obstacle matters only for a process that has something to do with a GPU. */
struct error *gpu_part_probe(struct gpu_part *gpu, const struct live_memory *live)
{
	gpu->looks_used |= host_maps_use_gpu(&live->maps);
	if (gpu->driver_error)
		return gpu->looks_used ? TAKE(gpu->driver_error) : NULL;
	if (proc_has_exited(live->pid))
		return gpu->looks_used ? error_new("its main thread has exited, and the GPU driver "
						   "serves no other; keep that thread alive") :
					 NULL;
	TRY(driver_probe(&gpu->driver, &gpu->has_context));
	gpu->driver_knows = true;
	return NULL;
}

static struct error *suspend_and_decode(struct gpu_part *gpu, struct copies *copies)
{
	struct view view;

	TRY(driver_begin(&gpu->driver));
	TRY(driver_suspend(&gpu->driver));
	view_init(&view, copies);

	AUTO_FREE void *note = gpu_note_build(&gpu->driver.note, &gpu->note_size);

	TRY(gpu_state_decode(note, gpu->note_size, &view.memory, &gpu->state));
	gpu->note = TAKE(note);
	return NULL;
}

/* The most scratch that each wave may keep. */
static uint64_t scratch_share(const struct gpu_state *state, const struct problems *problems)
{
	uint64_t total = 0, count = 0;

	vec_each(range, &state->ranges) {
		if (range->kind == GPU_RANGE_SCRATCH) {
			total += range->range.size;
			count++;
		}
	}
	if (total <= SCRATCH_LIMIT)
		return UINT64_MAX;

	uint64_t share = SCRATCH_LIMIT / count;

	problem_advise(problems, "gpu",
		       error_new("the waves have %s of scratch, so only the first %s of each was "
				 "kept; --memory=all keeps all of it",
				 text_of_size(total).text, text_of_size(share).text));
	return share;
}

static void keep_saved_state(const struct gpu_state *state, struct copies *copies,
			     const struct problems *problems)
{
	CLEANUP(ranges_deinit) struct ranges exact = { 0 };
	CLEANUP(ranges_deinit) struct ranges saved = { 0 };
	uint64_t share = scratch_share(state, problems);

	vec_each(each, &state->ranges) {
		struct address_range range = each->range;

		if (each->kind == GPU_RANGE_SCRATCH)
			range.size = MIN(range.size, share);
		if (each->kind == GPU_RANGE_SCRATCH || each->kind == GPU_RANGE_WAVES)
			ranges_add(&saved, range);
		else if (each->kind != GPU_RANGE_PADDING)
			ranges_add(&exact, range);
	}
	copies_keep_gpu_state(copies, &saved);
	copies_keep_ranges(copies, &exact);
}

void gpu_part_copy(struct gpu_part *gpu, enum memory_level level, struct copies *copies,
		   const struct problems *problems)
{
	if (!gpu->note)
		return;
	keep_saved_state(&gpu->state, copies, problems);

	struct wave_needs needs = keep_for_waves(copies, &gpu->state);

	gpu->code = keep_used_code(copies, &gpu->state, &needs.code, level == MEMORY_ALL);
	ranges_deinit(&needs.code);
	if (needs.waves_over_limit)
		problem_advise(
			problems, "gpu",
			error_new("%zu waves read more than the %s that is kept for replay, so "
				  "their state may be unknown; --memory=all keeps all of it",
				  needs.waves_over_limit,
				  text_of_size((uint64_t)REPLAY_PAGE_LIMIT * PAGE_BYTES).text));
	vec_each(code, &gpu->code.list)
		if (code->error)
			problem_advise(
				problems, "code",
				error_new(
					"the code object %s has only its exported names, and no lines, since %s",
					code->uri, code->error->message));
	/* The analyzer finds these again, so they are not stored. */
	vec_each(problem, &gpu->state.problems)
		summary_advise(problems->summary, *problem);
}

/* Without its hardware scheduler, the driver refuses alike processes that use it and others. */
static bool means_no_gpu_work(const struct gpu_part *gpu, const struct error *error)
{
	return error->code == ENODATA || (error->code == EINVAL && !gpu->looks_used);
}

void gpu_part_suspend(struct gpu_part *gpu, struct copies *copies, const struct problems *problems)
{
	CLEANUP(error_destroy_at) struct error *error = gpu_part_probe(gpu, copies->live);

	if (!error && gpu->has_context)
		error = suspend_and_decode(gpu, copies);
	if (error ? means_no_gpu_work(gpu, error) : !gpu->has_context)
		return;
	if (error) {
		gpu->status = GPU_FAILED;
		problems->summary->gpu_was_busy = error->code == EAGAIN;
		problem_fail(problems, "gpu", error_wrap(TAKE(error), "the GPU was not captured"));
		return;
	}
	gpu->status = gpu->driver.problems.count ? GPU_PARTIAL : GPU_CAPTURED;
	vec_each(problem, &gpu->driver.problems)
		problem_fail(problems, "gpu", error_new("%s", *problem));
	problems->summary->wave_count = gpu->state.waves.count;
}

void gpu_part_list(const struct gpu_part *gpu, struct dump_contents *contents)
{
	if (!gpu->note)
		return;
	vec_push(&contents->notes, { GPU_NOTE_OWNER, GPU_NOTE_TYPE, gpu->note, gpu->note_size });
	vec_each(code, &gpu->code.list)
		if (code->source.data)
			vec_push(&contents->images, { code->uri, code->source.data,
						      code->source.size, code->source.address });
	vec_each(range, &gpu->state.ranges)
		if (range->kind == GPU_RANGE_PADDING)
			vec_push(&contents->ranges,
				 { range->range.start, range->range.size, .is_padding = true });
}

void gpu_part_deinit(struct gpu_part *gpu)
{
	driver_close(&gpu->driver);
	error_destroy(gpu->driver_error);
	used_codes_deinit(&gpu->code);
	gpu_state_deinit(&gpu->state);
	free(gpu->note);
}
