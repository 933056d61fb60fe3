#include "schema/replay/replay.h"

#include <inttypes.h>

#include "schema/base/bits.h"
#include "schema/replay/counts.h"
#include "schema/replay/waits.h"

enum {
	/* A wave that reaches a loop within this many steps counts as being in it. */
	APPROACH_LIMIT = 256,
	/* How many of a running wave's tests are tried as the test of a satisfied wait. */
	SATISFIED_TEST_LIMIT = 4,
	/* Every combination of outcomes of this many tests of the clock is tried. */
	CLOCK_TEST_LIMIT = 4,
};

/* How a loop can end. It is cached by loop_shape(). */
struct ways_out {
	struct exits exits;
	struct count_finding count;
	struct map side_paths;
};

struct replayer {
	const struct gpu_state *gpu;
	const struct gpu_workgroup *workgroup; /* the last that was asked about */
	bool barrier_is_open;		       /* in that workgroup */
	struct sandbox *sandbox;
	struct trace unforced, forced, probe;
	struct map ways_by_shape;
	struct wait_list list;
	struct replay_result result;
	char reason[160];
};

struct replayer *replayer_create_for(const struct gpu_state *gpu, struct memory *memory)
{
	struct replayer *replayer = xcalloc(1, sizeof(*replayer));

	replayer->gpu = gpu;
	replayer->sandbox = sandbox_create(memory);
	return replayer;
}

static void ways_out_destroy(void *pointer)
{
	map_deinit(&((struct ways_out *)pointer)->side_paths);
	free(pointer);
}

void replayer_destroy(struct replayer *replayer)
{
	if (!replayer)
		return;
	sandbox_destroy(replayer->sandbox);
	trace_deinit(&replayer->unforced);
	trace_deinit(&replayer->forced);
	trace_deinit(&replayer->probe);
	map_deinit_freeing(&replayer->ways_by_shape, ways_out_destroy);
	free(replayer->list.waits.items);
	free(replayer);
}

/* Whether the run went on past a long loop or a barrier. */
static bool skipped_delay_or_barrier(const struct trace *trace)
{
	return trace->skipped_delay || trace->after_barrier;
}

static void run(struct replayer *replayer, const struct wave *wave, struct steering *steering)
{
	struct trace *trace = &replayer->unforced;

	trace_run(trace, replayer->sandbox, wave, steering);
	if (trace->ending == ENDED_UNKNOWN_INPUT && trace->skipped_data &&
	    !skipped_delay_or_barrier(trace)) {
		steering->read_everything = true;
		trace_run(trace, replayer->sandbox, wave, steering);
	}
	/* Until the skipped code the wave was working, so it counts as running. */
	if (trace_is_inconclusive(trace) && skipped_delay_or_barrier(trace))
		trace->ending = ENDED_MOVING;
}

/* Ranks a choice of outcomes for the clock's tests; lower is better. Best is a loop that tests the
 * clock, then the loop reached soonest, then an inconclusive run. */
static size_t clock_penalty(const struct trace *trace)
{
	if (trace->ending != ENDED_LOOPING)
		return trace_is_inconclusive(trace) ? STEP_LIMIT + 1 : STEP_LIMIT + 2;
	return trace->last_clock_step > trace_loop_start(trace) ? 0 : 1 + trace_loop_start(trace);
}

static void set_clock_outcomes(struct steering *steering, unsigned outcomes)
{
	for (size_t i = 0; i < steering->force_count; i++)
		steering->forces[i].outcome = outcomes >> i & 1;
}

/* Time stands still, so tests of the clock take whichever outcomes keep the wave in its loop. */
static void run_with_still_clock(struct replayer *replayer, const struct wave *wave,
				 struct steering *steering)
{
	const struct trace *trace = &replayer->unforced;
	size_t least = SIZE_MAX;
	unsigned best = 0, outcomes;

	for (outcomes = 0; least && outcomes < 1U << steering->force_count; outcomes++) {
		set_clock_outcomes(steering, outcomes);
		run(replayer, wave, steering);
		for (size_t i = 0; i < trace->clock_test_count; i++)
			if (steering->force_count < CLOCK_TEST_LIMIT &&
			    !steering_find(steering, trace->clock_tests[i]))
				steering_force(steering, trace->clock_tests[i], false);
		if (clock_penalty(trace) < least) {
			least = clock_penalty(trace);
			best = outcomes;
		}
	}
	set_clock_outcomes(steering, best);
	if (best != outcomes - 1)
		run(replayer, wave, steering);
}

static const char *explain_unknown(struct replayer *replayer)
{
	struct sandbox *sandbox = replayer->sandbox;
	uint64_t pc = sandbox->machine->pc;
	const char *name = sandbox->stepper->mnemonic(sandbox->machine) ?: "the instruction";
	enum ending ending = replayer->unforced.ending;
	char *reason = replayer->reason;
	size_t size = sizeof(replayer->reason);

	if (ending == ENDED_NO_CODE)
		snprintf(reason, size,
			 "the code at %#" PRIx64 " was not saved or is no instruction", pc);
	else if (ending == ENDED_UNSUPPORTED)
		snprintf(reason, size, "replay cannot step %s at %#" PRIx64, name, pc);
	else if (ending == ENDED_AT_LIMIT)
		snprintf(reason, size, "it had not repeated itself after %zu steps",
			 sandbox->steps);
	else if (sandbox->missed)
		snprintf(reason, size, "the memory at %#" PRIx64 " was not saved",
			 sandbox->missed_address);
	else
		snprintf(reason, size,
			 "%s at %#" PRIx64 " depends on a value that replay does not compute", name,
			 pc);
	return reason;
}

static bool loop_holds_pc(const struct trace *trace, uint64_t pc)
{
	for (size_t step = trace_loop_start(trace); step < trace->pcs.count; step++)
		if (trace->pcs.items[step] == pc)
			return true;
	return false;
}

static bool loop_is_far(const struct trace *trace)
{
	return trace_loop_start(trace) > APPROACH_LIMIT + trace->pcs.count / 2;
}

static const struct ways_out *find_ways_out(struct replayer *replayer, const struct loop *loop)
{
	uint64_t shape = loop_shape(loop);
	struct ways_out *ways = map_get_pointer(&replayer->ways_by_shape, shape);

	if (!ways) {
		ways = xcalloc(1, sizeof(*ways));
		loop_find_exits(loop, &ways->exits);
		ways->count = (struct count_finding){ .is_this_waves_only = ways->exits.count };
		map_put_pointer(&replayer->ways_by_shape, shape, ways);
	}
	if (ways->count.is_this_waves_only)
		ways->count = loop_find_count(loop, &ways->side_paths);
	return ways;
}

/* Forces each of the run's first tests in turn. If the wave then loops through its saved PC, it was
 * saved in a wait whose condition is now met. */
static void find_satisfied_waits(struct replayer *replayer, const struct loop *unforced)
{
	const struct trace *trace = unforced->trace;
	bool looping = trace->ending == ENDED_LOOPING;
	enum poll_rank least_rank = unforced->steering->passes_barriers ? RANK_COHERENT : RANK_LDS;
	struct steering tried = { 0 };

	for (size_t i = 0; i < (looping ? trace->turn_ends[0] : trace->tests.count); i++) {
		const struct test *test = &trace->tests.items[i];

		if (tried.force_count == SATISFIED_TEST_LIMIT)
			break;
		if (test->rank < least_rank || test->changes_memory ||
		    steering_find(&tried, test->site) ||
		    (looping && trace_turn_has(trace, test->site)))
			continue;
		steering_force(&tried, test->site, false);
		for (int outcome = 0; outcome < 2; outcome++) {
			struct steering steering = loop_steering(unforced);
			struct loop loop = *unforced;

			steering_force(&steering, test->site, !outcome);
			trace_run(&replayer->forced, loop.sandbox, loop.wave, &steering);
			loop.trace = &replayer->forced;
			loop.steering = &steering;
			if (loop.trace->ending == ENDED_LOOPING &&
			    loop_holds_pc(loop.trace, loop.wave->pc))
				waits_add(&replayer->list, &loop,
					  &(struct exit){ .force = { test->site, outcome } }, true);
		}
	}
}

static enum wave_state list_waits(struct replayer *replayer, const struct loop *loop)
{
	const struct ways_out *ways = find_ways_out(replayer, loop);
	struct replay_result *result = &replayer->result;

	/* A counter in a loop with a barrier or a long inner loop counts work done, not retries. */
	if (ways->count.ends_loop && skipped_delay_or_barrier(loop->trace))
		return WAVE_RUNNING;
	for (size_t i = 0; i < ways->exits.count; i++)
		waits_add(&replayer->list, loop, &ways->exits.items[i], false);
	if (!replayer->list.waits.count)
		return WAVE_RUNNING;
	result->has_deadline = ways->exits.has_deadline;
	if (ways->count.ends_loop)
		result->reason =
			"its loop also ends on a count, so it may be computing, or may give up";
	return WAVE_WAITING;
}

/* Makes the unforced run, and leaves STEERING ready for the probes. */
static struct loop start_following(struct replayer *replayer, const struct wave *wave,
				   struct steering *steering)
{
	steering->step_limit = STEP_LIMIT;
	steering->skips_delays = true;
	run_with_still_clock(replayer, wave, steering);
	steering->skips_delays = replayer->unforced.skipped_delay;
	steering->stops_at_plain_poll = false;
	return (struct loop){ wave, &replayer->unforced, steering, replayer->sandbox,
			      &replayer->probe };
}

void replay_clock_tests(struct replayer *replayer, const struct wave *wave,
			struct steering *steering)
{
	steering->passes_barriers = true;
	start_following(replayer, wave, steering);
}

static bool waits_only_in_lds(const struct wait_list *list)
{
	vec_each(wait, &list->waits)
		if (!wait->in_lds)
			return false;
	return true;
}

/* Looks for a polling loop with a barrier in it. The other waves of the workgroup are not replayed
 * and may be working, so any such wait gets a reason. */
static enum wave_state follow_past_barriers(struct replayer *replayer, const struct wave *wave)
{
	struct steering steering = { .passes_barriers = true };
	struct loop loop = start_following(replayer, wave, &steering);
	const struct trace *trace = loop.trace;

	if (trace->ending != ENDED_LOOPING || trace->after_barrier <= trace_loop_start(trace) ||
	    !loop_holds_pc(trace, wave->pc) || sandbox_changed_before(loop.sandbox, SIZE_MAX)) {
		find_satisfied_waits(replayer, &loop);
		return WAVE_RUNNING;
	}
	if (list_waits(replayer, &loop) == WAVE_RUNNING)
		return WAVE_RUNNING;
	if (waits_only_in_lds(&replayer->list)) {
		replayer->list.waits.count = 0;
		replayer->result.has_deadline = false;
		replayer->result.reason =
			"it goes round a workgroup barrier until another wave writes to LDS";
		return WAVE_UNKNOWN;
	}
	replayer->result.reason = "its loop has a workgroup barrier, so other waves may be at work";
	return WAVE_WAITING;
}

/* Whether the wave was saved on a path that its loop takes once in many turns. What it stores
 * there, such as a trace record, is not progress. */
static bool is_on_side_path(struct replayer *replayer, const struct loop *loop)
{
	const struct trace *trace = loop->trace;

	if (trace->ending != ENDED_LOOPING || loop_is_far(trace))
		return false;

	const struct map *side_paths = &find_ways_out(replayer, loop)->side_paths;

	for (size_t step = 0; step < trace_loop_start(trace); step++)
		if (!map_get(side_paths, trace->pcs.items[step]))
			return false;
	return true;
}

static enum wave_state follow(struct replayer *replayer, const struct wave *wave,
			      struct steering steering)
{
	struct loop loop = start_following(replayer, wave, &steering);
	const struct trace *trace = loop.trace;
	bool looping = trace->ending == ENDED_LOOPING;
	bool progressed =
		sandbox_changed_before(loop.sandbox, looping ? trace_loop_start(trace) : SIZE_MAX);
	const char *why_unknown =
		trace_is_inconclusive(trace) && !progressed ? explain_unknown(replayer) : NULL;
	bool inside = looping && loop_holds_pc(trace, wave->pc);

	if (trace->ending == ENDED_AT_PLAIN_POLL)
		return WAVE_UNKNOWN;
	if (progressed && is_on_side_path(replayer, &loop))
		return list_waits(replayer, &loop);
	if (!inside || progressed)
		find_satisfied_waits(replayer, &loop);
	if (replayer->list.waits.count)
		return WAVE_RUNNING;
	/* One lane may have polled for its workgroup, and put the result in LDS. */
	if (trace->ending == ENDED_AT_BARRIER && (!progressed || trace->has_coherent_poll))
		return follow_past_barriers(replayer, wave);
	if (progressed)
		return WAVE_RUNNING;
	if (why_unknown) {
		replayer->result.reason = why_unknown;
		return WAVE_UNKNOWN;
	}
	if (!looping)
		return WAVE_RUNNING;
	/* A wave that is far from the loop is still running. One that is near may be on one of the
	 * loop's rare paths. */
	if (!inside && (trace->skipped_delay || loop_is_far(trace)))
		return WAVE_RUNNING;
	return list_waits(replayer, &loop);
}

/* A loop that only a plain load can end is a wait too, so the cache bits do not decide. But if a
 * counter can also end the loop, that load most likely fetches a parameter. */
static enum wave_state follow_any_loads(struct replayer *replayer, const struct wave *wave)
{
	struct replay_result before = replayer->result;
	enum wave_state state =
		follow(replayer, wave, (struct steering){ .stops_at_plain_poll = true });

	if (replayer->unforced.ending != ENDED_AT_PLAIN_POLL)
		return state;
	state = follow(replayer, wave, (struct steering){ .trusts_plain_loads = true });
	if (state == WAVE_WAITING && !replayer->result.reason)
		return state;
	replayer->result = before;
	replayer->list.waits.count = 0;
	return follow(replayer, wave, (struct steering){ 0 });
}

static bool is_at_barrier(struct replayer *replayer, const struct wave_slot *slot)
{
	struct sandbox *sandbox = replayer->sandbox;
	struct wave wave;
	const char *reason = NULL;
	uint64_t pc;

	return wave_read(replayer->gpu, slot, sandbox->memory, &wave) &&
	       sandbox_start(sandbox, &wave) &&
	       sandbox->stepper->is_at_barrier(sandbox->machine, &pc, &reason) && !reason;
}

static bool barrier_is_open(struct replayer *replayer, const struct gpu_workgroup *workgroup)
{
	if (replayer->gpu && replayer->workgroup != workgroup) {
		const struct wave_slot *slots = &replayer->gpu->waves.items[workgroup->first_wave];

		replayer->workgroup = workgroup;
		replayer->barrier_is_open = true;
		for (size_t i = 0; i < workgroup->wave_count && replayer->barrier_is_open; i++)
			replayer->barrier_is_open = is_at_barrier(replayer, &slots[i]);
	}
	return replayer->barrier_is_open;
}

/* If the whole workgroup is at the barrier, the wave may only be passing it in a polling loop. */
static enum wave_state follow_from_barrier(struct replayer *replayer, const struct wave *wave)
{
	struct replay_result before = replayer->result;

	if (!barrier_is_open(replayer, wave->slot->workgroup))
		return WAVE_BARRIER;

	enum wave_state state = follow_past_barriers(replayer, wave);

	if (replayer->list.waits.count)
		return state;
	replayer->result = before;
	return WAVE_BARRIER;
}

static enum wave_state find_state(struct replayer *replayer, const struct wave *wave)
{
	struct sandbox *sandbox = replayer->sandbox;
	const struct stepper *stepper = wave->device->vendor->stepper;
	uint64_t barrier;

	if (wave->stop != WAVE_NOT_STOPPED)
		return WAVE_STOPPED;

	bool is_covered = stepper && sandbox_start(sandbox, wave);

	if (stepper &&
	    stepper->is_at_barrier(sandbox->machine, &barrier, &replayer->result.reason)) {
		replayer->result.site.pc = barrier;
		return is_covered ? follow_from_barrier(replayer, wave) : WAVE_BARRIER;
	}
	if (is_covered)
		return follow_any_loads(replayer, wave);
	snprintf(replayer->reason, sizeof(replayer->reason), "replay does not cover %s",
		 wave->device->target);
	replayer->result.reason = replayer->reason;
	return WAVE_UNKNOWN;
}

const struct replay_result *replay_wave(struct replayer *replayer, const struct wave *wave)
{
	static const struct wait none[1];
	struct replay_result *result = &replayer->result;

	*result = (struct replay_result){ .site.pc = wave->pc, .waits = none };
	replayer->list.waits.count = 0;
	result->state = find_state(replayer, wave);
	if (replayer->list.waits.count) {
		waits_finish(&replayer->list);
		result->site = replayer->list.site;
		result->waits = replayer->list.waits.items;
		result->wait_count = replayer->list.waits.count;
	}
	return result;
}

const char *wave_state_name(enum wave_state state)
{
	static const char *const names[] = {
		[WAVE_UNKNOWN] = "unknown", [WAVE_WAITING] = "waiting", [WAVE_BARRIER] = "barrier",
		[WAVE_RUNNING] = "running", [WAVE_STOPPED] = "stopped",
	};

	return names[state];
}

const char *wait_op_name(enum wait_op op)
{
	static const char *const names[] = {
		[WAIT_EQ] = "==", [WAIT_NE] = "!=", [WAIT_LT] = "<",
		[WAIT_LE] = "<=", [WAIT_GT] = ">",  [WAIT_GE] = ">=",
	};

	return names[op];
}
