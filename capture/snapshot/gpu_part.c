#include "capture/snapshot/gpu_part.h"

#include <elf.h>
#include <errno.h>

#include "capture/memory/scratch.h"
#include "capture/memory/waves.h"
#include "schema/base/bits.h"
#include "schema/base/text.h"
#include "schema/dump/segments.h"

const char *gpu_status_name(enum gpu_status status)
{
	static const char *const names[] = { "none", "captured", "partial", "failed", "unread" };

	return names[status];
}

void gpu_part_open(struct gpu_part *gpu, const struct live_memory *live)
{
	*gpu = (struct gpu_part){ .backend = gpu_backend_used_by(live) };
	gpu->looks_used = gpu->backend;
	if (!gpu->backend)
		return;
	gpu->has_device_open = gpu_backend_opened_by(live->pid);
	gpu->open_error = gpu->backend->open(live->pid, &gpu->session);
}

/* Its runtime may have started since gpu_part_open(). */
static void open_if_started(struct gpu_part *gpu, const struct live_memory *live)
{
	if (!gpu->backend && host_maps_use_gpu(&live->maps))
		gpu_part_open(gpu, live);
}

struct error *gpu_part_probe(struct gpu_part *gpu, const struct live_memory *live)
{
	open_if_started(gpu, live);
	if (!gpu->backend)
		return NULL;
	TRY(TAKE(gpu->open_error));

	struct error *error = gpu->backend->probe(gpu->session, &live->maps, &gpu->has_context);

	gpu->driver_knows = !error;
	if (error && error->code == ENODATA)
		error_destroy(TAKE(error));
	return error;
}

struct error *gpu_part_resume(struct gpu_part *gpu)
{
	return gpu->backend && gpu->backend->resume ? gpu->backend->resume(gpu->session) : NULL;
}

static bool has_state(const struct gpu_part *gpu)
{
	return gpu->status == GPU_CAPTURED || gpu->status == GPU_PARTIAL;
}

static void keep_saved_state(const struct gpu_state *state, struct copies *copies,
			     const struct problems *problems)
{
	CLEANUP(ranges_deinit) struct ranges exact = { 0 };
	CLEANUP(ranges_deinit) struct ranges saved = { 0 };

	vec_each(each, &state->ranges)
		if (each->kind == GPU_RANGE_WAVES)
			ranges_add(&saved, each->range);
		else if (each->kind != GPU_RANGE_PADDING && each->kind != GPU_RANGE_SCRATCH)
			ranges_add(&exact, each->range);
	copies_keep_gpu_state(copies, &saved);
	copies_keep_ranges(copies, &exact);
	problem_advise(problems, "gpu", keep_scratch(copies, state));
}

void gpu_part_copy(struct gpu_part *gpu, enum memory_level level, struct copies *copies,
		   const struct problems *problems)
{
	if (!has_state(gpu) || gpu->session->core)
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

/* Takes ERROR, which is the backend's. */
static void note_outcome(struct gpu_part *gpu, struct error *error, const struct problems *problems)
{
	CLEANUP(error_destroy_at) struct error *owned = error;
	struct snapshot_summary *summary = problems->summary;

	if (error ? error->code == ENODATA : !gpu->has_context)
		return;
	/* The analyzer says so itself, unless it is given the vendor's own core. */
	if (error && error->code == ECANCELED) {
		gpu->status = GPU_UNREAD;
		summary_advise(summary, error->message);
		return;
	}
	if (error && !gpu->session->core) {
		gpu->status = GPU_FAILED;
		summary->gpu_was_busy = error->code == EAGAIN;
		problem_fail(problems, "gpu", error_wrap(TAKE(owned), "the GPU was not captured"));
		return;
	}
	gpu->status = gpu->session->failures.count ? GPU_PARTIAL : GPU_CAPTURED;
	problem_fail(problems, "driver", TAKE(owned));
	vec_each(problem, &gpu->session->failures)
		problem_fail(problems, "gpu", error_new("%s", *problem));
	vec_each(advice, &gpu->session->advice)
		problem_advise(problems, "driver", error_new("%s", *advice));
	summary->wave_count = gpu->state.waves.count + gpu->session->wave_count;
	summary->pause_ns = MAX(summary->pause_ns, gpu->session->pause_ns);
}

void gpu_part_read_running(struct gpu_part *gpu, const struct live_memory *live,
			   const char *why_not_attach, const struct problems *problems)
{
	if (!gpu->backend || !gpu->backend->read_running || gpu->has_read_running)
		return;
	gpu->has_read_running = true;

	struct error *error = gpu_part_probe(gpu, live);

	if (!error && gpu->has_context)
		error = gpu->backend->read_running(gpu->session, &live->maps, why_not_attach);
	note_outcome(gpu, error, problems);
}

void gpu_part_suspend(struct gpu_part *gpu, struct copies *copies, const struct problems *problems)
{
	struct view view;

	open_if_started(gpu, copies->live);
	if (!gpu->backend || !gpu->backend->suspend)
		return;

	struct error *error = gpu_part_probe(gpu, copies->live);

	view_init(&view, copies);
	if (!error && gpu->has_context)
		error = gpu->backend->suspend(gpu->session, copies->live, &view.memory,
					      &gpu->state);
	note_outcome(gpu, error, problems);
}

void gpu_part_list(const struct gpu_part *gpu, struct dump_contents *contents)
{
	if (!has_state(gpu))
		return;
	if (gpu->session->core)
		vec_push(&contents->ranges, { DUMP_SECTIONS_ADDRESS, gpu->session->core_size,
					      gpu->session->core, .flags = PF_R });
	else
		vec_push(&contents->notes, gpu->session->note);
	vec_each(code, &gpu->code.list)
		if (code->source.data)
			vec_push(&contents->images,
				 { code->uri, code->source.data, code->source.size,
				   code->source.address, code->source.file_id });
	vec_each(range, &gpu->state.ranges)
		if (range->kind == GPU_RANGE_PADDING)
			vec_push(&contents->ranges,
				 { range->range.start, range->range.size, .is_padding = true });
}

void gpu_part_deinit(struct gpu_part *gpu)
{
	if (gpu->backend)
		gpu->backend->close(gpu->session);
	error_destroy(gpu->open_error);
	used_codes_deinit(&gpu->code);
	gpu_state_deinit(&gpu->state);
}
