/* Chooses workgroups, and schedules their waves. */
#include "schema/replay/endless.h"
#include "schema/replay/lookahead_parts.h"

enum {
	/* For a snapshot. */
	FOLLOWED_WAVE_LIMIT = 64,
	SNAPSHOT_STEP_LIMIT = 100000,
	REPEAT_STEP_LIMIT = 10000, /* for workgroups of a kind that has been followed */
	QUEUED_KERNEL_LIMIT = 4,   /* in each queue */
	RUNNING_SAMPLE_LIMIT = 8,
	/* For a workgroup. */
	WORKGROUP_STEP_LIMIT = 40000,
	PASSED_WAIT_LIMIT = 8,
	ATTEMPT_LIMIT = 16, /* at one wait: every way to spare some of its first four tests */
	TIME_SLICE = 512,
};

struct follower {
	const struct gpu_state *gpu;
	struct memory *memory;
	const struct wave_outline *outlines;
	struct workgroup_run run;
	size_t steps;
};

static void finish(struct runner *runner, enum lookahead_ending ending)
{
	runner->status = RUNNER_DONE;
	runner->run->result->waves.items[runner->number].ending =
		runner->missed_stores && ending != LOOKAHEAD_UNKNOWN ? LOOKAHEAD_LIMIT : ending;
}

static void step(struct runner *runner)
{
	struct sandbox *sandbox = runner->sandbox;
	uint64_t pc = sandbox->machine->pc;
	enum step_result result = sandbox->stepper->step(sandbox->machine, &runner->bus);

	sandbox->steps++;
	runner->run->steps++;
	if (result == STEP_BRANCH)
		runner_on_branch(runner, pc);
	else if (result == STEP_BARRIER)
		runner->status = RUNNER_AT_BARRIER;
	else if (result == STEP_END)
		finish(runner, LOOKAHEAD_ENDED);
	else if (result == STEP_TRAP)
		finish(runner, LOOKAHEAD_TRAPPED);
	else if (result > STEP_TRAP)
		finish(runner, LOOKAHEAD_UNKNOWN);
}

static void wake(struct runner *runner)
{
	runner->status = RUNNER_READY;
	runner->epoch++;
}

/* False if none could move. */
static bool run_ready_waves(struct workgroup_run *run)
{
	bool moved = false;

	each_runner(runner, run) {
		if (runner->status == RUNNER_STUCK && runner->stuck_state != run->state)
			wake(runner);
		for (size_t i = 0; i < TIME_SLICE && runner->status == RUNNER_READY; i++) {
			step(runner);
			moved = true;
		}
		runner->stuck_state = run->state;
	}
	return moved;
}

/* A wave that polls LDS usually waits for one that polls global memory, so that goes first. */
static struct runner *choose_stuck(struct workgroup_run *run)
{
	struct runner *chosen = NULL;

	each_runner(runner, run)
		if (runner->status == RUNNER_STUCK &&
		    (!chosen || runner->polls_global > chosen->polls_global))
			chosen = runner;
	return chosen;
}

static void release(struct workgroup_run *run, struct runner *runner)
{
	/* With no new load since the last attempt, it is still in the same wait. */
	runner->attempt =
		runner->loads_at_attempt == runner->distinct_loads ? runner->attempt + 1 : 0;
	runner->loads_at_attempt = runner->distinct_loads;
	if (runner->attempt == ATTEMPT_LIMIT) {
		finish(runner, LOOKAHEAD_UNKNOWN);
		return;
	}
	/* Waves that get stuck with no store between them are in one wait of the workgroup's. */
	if (!run->waits_passed || run->store_count != run->stores_at_release ||
	    (!runner->attempt && run->release.runner == runner))
		run->waits_passed++;
	run->stores_at_release = run->store_count;
	release_begin(run, runner);
	wake(runner);
}

static bool pass_barrier(struct workgroup_run *run)
{
	bool any = false;

	each_runner(runner, run) {
		if (runner->status == RUNNER_AT_BARRIER) {
			runner->status = RUNNER_READY;
			any = true;
		}
	}
	return any;
}

static void run_workgroup(struct follower *follower)
{
	struct workgroup_run *run = &follower->run;
	size_t limit = MIN(WORKGROUP_STEP_LIMIT, SNAPSHOT_STEP_LIMIT - follower->steps);

	while (run->steps < limit && run->waits_passed <= PASSED_WAIT_LIMIT) {
		if (run_ready_waves(run))
			continue;

		struct runner *stuck = choose_stuck(run);

		if (stuck)
			release(run, stuck);
		else if (!pass_barrier(run))
			break;
	}
	follower->steps += run->steps;
}

static bool begin_workgroup(struct follower *follower, size_t wave_count)
{
	struct workgroup_run *run = &follower->run;

	if (follower->steps >= SNAPSHOT_STEP_LIMIT || wave_count > RUNNER_LIMIT ||
	    run->result->waves.count >= FOLLOWED_WAVE_LIMIT)
		return false;
	run->runner_count = run->steps = run->state = 0;
	run->releases = run->waits_passed = run->store_count = run->stores_at_release = 0;
	run->release = (struct release){ 0 };
	map_clear(&run->words);
	map_clear(&run->polled_lds);
	map_clear(&run->store_counts);
	return true;
}

/* The caller fills in its wave, and starts it. */
static struct runner *add_runner(struct follower *follower, struct followed_wave followed)
{
	struct workgroup_run *run = &follower->run;
	struct runner *runner = &run->runners[run->runner_count++];

	*runner = (struct runner){ .run = run,
				   .sandbox = runner->sandbox ?: sandbox_create(follower->memory),
				   .number = run->result->waves.count,
				   .loads = runner->loads };
	map_clear(&runner->loads);
	runner_connect(runner);
	vec_push(&run->result->waves, followed);
	return runner;
}

static void follow_workgroup(struct follower *follower, const struct gpu_workgroup *workgroup)
{
	if (!begin_workgroup(follower, workgroup->wave_count))
		return;
	for (size_t i = workgroup->first_wave; i < workgroup->first_wave + workgroup->wave_count;
	     i++) {
		const struct wave_slot *slot = &follower->gpu->waves.items[i];
		struct runner *runner = add_runner(
			follower,
			(struct followed_wave){ .dispatch = follower->outlines[i].dispatch,
						.slot = slot });
		struct sandbox *sandbox = runner->sandbox;
		const char *reason;
		uint64_t barrier;

		if (follower->outlines[i].state == WAVE_STOPPED)
			finish(runner, LOOKAHEAD_TRAPPED);
		else if (!wave_read(follower->gpu, slot, follower->memory, &runner->wave) ||
			 !sandbox_start(sandbox, &runner->wave))
			finish(runner, LOOKAHEAD_UNKNOWN);
		else if (sandbox->stepper->is_at_barrier(sandbox->machine, &barrier, &reason) &&
			 barrier != runner->wave.pc)
			runner->status = RUNNER_AT_BARRIER;
	}
	run_workgroup(follower);
}

static bool can_step(const struct gpu_queue *queue)
{
	return queue->device && queue->device->can_replay;
}

static void follow_queued_kernel(struct follower *follower, const struct gpu_dispatch *dispatch)
{
	static const struct gpu_workgroup no_lds;
	static const struct wave_slot no_registers = { .workgroup = &no_lds,
						       .lane_count = MAX_LANES };
	const struct gpu_device *device = dispatch->queue->device;
	const struct stepper *stepper = device->vendor->stepper;

	if (!stepper->launch || !begin_workgroup(follower, 0))
		return;
	for (uint32_t number = 0; number < RUNNER_LIMIT; number++) {
		struct runner *runner =
			add_runner(follower, (struct followed_wave){ .dispatch = dispatch });

		runner->wave = (struct wave){ .slot = &no_registers,
					      .device = device,
					      .dispatch = dispatch,
					      .wave_in_group = number };
		runner->knows_clock_tests = true;
		if (!sandbox_start(runner->sandbox, &runner->wave) ||
		    !stepper->launch(runner->sandbox->machine)) {
			follower->run.runner_count--;
			follower->run.result->waves.count--;
			break;
		}
	}
	run_workgroup(follower);
}

/* Packets before the last one that has waves may have finished. */
static void follow_queued_kernels(struct follower *follower)
{
	const struct gpu_state *gpu = follower->gpu;
	AUTO_FREE size_t *started = xcalloc(gpu->queues.count + 1, sizeof(*started));

	vec_each(workgroup, &gpu->workgroups) {
		const struct gpu_queue *queue = workgroup->queue;
		const struct gpu_dispatch *dispatch =
			follower->outlines[workgroup->first_wave].dispatch;
		size_t *count = &started[queue - gpu->queues.items];

		*count = MAX(*count, 1 + (dispatch && dispatch->queue == queue ?
						  (size_t)(dispatch - gpu->dispatches.items) -
							  queue->first_dispatch :
						  0));
	}
	vec_each(queue, &gpu->queues) {
		size_t followed = 0;

		for (size_t i = started[queue - gpu->queues.items];
		     i < queue->dispatch_count && followed < QUEUED_KERNEL_LIMIT; i++) {
			const struct gpu_dispatch *dispatch =
				&gpu->dispatches.items[queue->first_dispatch + i];

			if (can_step(queue) && queue->waves_known && dispatch->kernel_entry) {
				follow_queued_kernel(follower, dispatch);
				followed++;
			}
		}
	}
}

/* Equal for workgroups of one dispatch whose waves wait at the same places. 0 unless a wave waits,
 * or all are at barriers. */
static uint64_t kind_of(const struct follower *follower, const struct gpu_workgroup *workgroup)
{
	const struct wave_outline *waves = &follower->outlines[workgroup->first_wave];
	size_t waiting = 0, at_barriers = 0;
	uint64_t kind = 0;

	for (const struct wave_outline *wave = waves; wave < waves + workgroup->wave_count;
	     wave++) {
		waiting += wave->state == WAVE_WAITING;
		at_barriers += wave->state == WAVE_BARRIER;
		if (wave->state == WAVE_WAITING || wave->state == WAVE_BARRIER)
			kind += hash_mix(wave->site_pc,
					 wave->dispatch ? wave->dispatch->address : 0);
	}
	return can_step(workgroup->queue) && (waiting || at_barriers == workgroup->wave_count) ?
		       kind :
		       0;
}

static void sample_running_waves(struct follower *follower)
{
	const struct gpu_state *gpu = follower->gpu;
	struct lookahead *result = follower->run.result;
	struct sandbox *sandbox = sandbox_create(follower->memory);
	size_t before = result->waves.count, running = 0, seen = 0;

	for (size_t i = 0; i < gpu->waves.count; i++)
		running += follower->outlines[i].state == WAVE_RUNNING;
	for (size_t i = 0; i < gpu->waves.count; i++) {
		const struct wave_slot *slot = &gpu->waves.items[i];
		struct wave wave;

		if (follower->outlines[i].state != WAVE_RUNNING ||
		    seen++ % (1 + (running - 1) / RUNNING_SAMPLE_LIMIT))
			continue;
		if (!wave_read(gpu, slot, follower->memory, &wave) ||
		    !sandbox_start(sandbox, &wave) || !loops_for_ever(sandbox)) {
			result->waves.count = before;
			break;
		}
		vec_push(&result->waves,
			 { follower->outlines[i].dispatch, slot, LOOKAHEAD_ENDLESS });
	}
	sandbox_destroy(sandbox);
}

static void follower_deinit(struct follower *follower)
{
	struct workgroup_run *run = &follower->run;

	for (size_t i = 0; i < RUNNER_LIMIT && run->runners[i].sandbox; i++) {
		sandbox_destroy(run->runners[i].sandbox);
		map_deinit(&run->runners[i].loads);
	}
	replayer_destroy(run->replayer);
	map_deinit(&run->words);
	map_deinit(&run->polled_lds);
	map_deinit(&run->store_counts);
}

void look_ahead(const struct gpu_state *gpu, struct memory *memory,
		const struct wave_outline *outlines, struct lookahead *result)
{
	AUTO_FREE struct follower *follower = xcalloc(1, sizeof(*follower));
	CLEANUP(map_deinit) struct map first_of_kind = { 0 };

	follower->gpu = gpu;
	follower->memory = memory;
	follower->outlines = outlines;
	follower->run.result = result;
	follower->run.replayer = replayer_create(memory);
	vec_each(workgroup, &gpu->workgroups) {
		uint64_t kind = kind_of(follower, workgroup);

		if (kind && !map_get(&first_of_kind, kind)) {
			map_put_pointer(&first_of_kind, kind, workgroup);
			follow_workgroup(follower, workgroup);
		}
	}
	if (first_of_kind.count)
		follow_queued_kernels(follower);

	size_t limit = follower->steps + REPEAT_STEP_LIMIT;

	vec_each(workgroup, &gpu->workgroups) {
		uint64_t kind = follower->steps < limit ? kind_of(follower, workgroup) : 0;

		if (kind && map_get_pointer(&first_of_kind, kind) != workgroup)
			follow_workgroup(follower, workgroup);
	}
	sample_running_waves(follower);
	follower_deinit(follower);
}

void lookahead_deinit(struct lookahead *result)
{
	free(result->waves.items);
	free(result->stores.items);
}

const char *lookahead_ending_name(enum lookahead_ending ending)
{
	static const char *const names[] = {
		[LOOKAHEAD_LIMIT] = "limit",	 [LOOKAHEAD_ENDED] = "ended",
		[LOOKAHEAD_TRAPPED] = "trapped", [LOOKAHEAD_UNKNOWN] = "unknown",
		[LOOKAHEAD_ENDLESS] = "endless",
	};

	return names[ending];
}
