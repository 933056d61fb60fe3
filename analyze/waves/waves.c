#include "analyze/waves/waves.h"

#include "analyze/waves/fault.h"
#include "schema/base/bits.h"

/* So that SQL can spread a run over its words or lanes without overflow. */
enum { STEP_LIMIT = INT32_MAX };
enum { INTERLEAVED_RUN_LIMIT = 8 };

struct examiner {
	const struct snapshot *snapshot;
	struct placement_cache *cache;
	struct wave_batch *batch;
	struct unwinder *unwinder;
	struct replayer *replayer;
	struct memory *memory;
	struct map faulted_groups; /* by hash */
	/* For the current wave. */
	VEC(struct wait_run) runs;
	VEC(struct argument_value) values;
};

static bool same_condition(const struct wait *a, const struct wait *b)
{
	return a->value == b->value && a->awaited == b->awaited && a->op == b->op &&
	       a->size == b->size && a->is_signed == b->is_signed && a->in_lds == b->in_lds &&
	       a->is_lock == b->is_lock && a->is_mbarrier == b->is_mbarrier && a->mask == b->mask;
}

/* The second word sets a run's stride and lane step. */
static bool extend_wait_run(struct wait_run *run, const struct wait *wait)
{
	const struct wait *first = &run->first;
	uint64_t stride = run->stride;
	uint32_t lane_step = run->lane_step;

	if (run->count == MAX_LANES || !same_condition(first, wait) || !first->lanes ||
	    !wait->lanes)
		return false;
	if (run->count == 1) {
		stride = wait->address - first->address;
		lane_step =
			(uint32_t)(__builtin_ctzll(wait->lanes) - __builtin_ctzll(first->lanes));
	}
	if (!stride || stride > STEP_LIMIT || (uint64_t)lane_step * run->count >= MAX_LANES ||
	    wait->address != first->address + stride * run->count ||
	    wait->lanes != first->lanes << (lane_step * run->count))
		return false;
	run->stride = stride;
	run->lane_step = lane_step;
	run->count++;
	return true;
}

/* The longest run that starts at WAITS, of every STEPth of the COUNT there. */
static struct wait_run longest_run(const struct wait *waits, size_t count, size_t step)
{
	struct wait_run run = { .first = *waits, .count = 1 };

	for (size_t i = step; i < count && extend_wait_run(&run, &waits[i]);)
		i += step;
	return run;
}

/* Where each lane polls a few neighbouring words, such as the two flags of a line, each of those
 * words starts a run across the lanes. Returns how many waits the new runs hold. */
static size_t add_runs(struct examiner *examiner, const struct wait *waits, size_t count)
{
	size_t width = 1, length = MAX_LANES;

	while (width < MIN(count, INTERLEAVED_RUN_LIMIT) && waits[width].lanes == waits->lanes)
		width++;
	for (size_t i = 0; i < width && width > 1; i++)
		length = MIN(length, longest_run(waits + i, count - i, width).count);
	if (width == 1 || length <= width || waits[width].lanes == waits->lanes)
		return vec_push(&examiner->runs, longest_run(waits, count, 1))->count;
	for (size_t i = 0; i < width; i++)
		vec_push(&examiner->runs, longest_run(waits + i, width * length - i, width));
	return width * length;
}

static uint64_t gather_waits(struct examiner *examiner, const struct replay_result *replay)
{
	uint64_t hash = 0;

	examiner->runs.count = 0;
	for (size_t i = 0; i < replay->wait_count;)
		i += add_runs(examiner, replay->waits + i, replay->wait_count - i);
	vec_each(each, &examiner->runs) {
		const struct wait *wait = &each->first;
		const uint64_t fields[] = {
			wait->address,
			wait->lanes,
			wait->value,
			wait->awaited,
			wait->mask,
			each->stride,
			each->count | each->lane_step << 8 | wait->op << 16 |
				(uint32_t)wait->size << 24,
			(uint64_t)(wait->is_signed | wait->in_lds << 1 | wait->is_lock << 2 |
				   wait->is_mbarrier << 3),
		};

		hash = hash_bytes(hash, fields, sizeof(fields));
	}
	return hash;
}

static bool extend_lane_run(struct argument_value *run, unsigned lane, int64_t value)
{
	int64_t distance = lane - (unsigned)__builtin_ctzll(run->lanes), rise;

	if (__builtin_sub_overflow(value, run->value, &rise) || rise > STEP_LIMIT ||
	    rise < -STEP_LIMIT)
		return false;
	if (__builtin_popcountll(run->lanes) == 1 && rise % distance == 0)
		run->step = rise / distance;
	if (rise != run->step * distance)
		return false;
	run->lanes |= UINT64_C(1) << lane;
	return true;
}

static void add_lane_runs(struct examiner *examiner, struct argument_value value,
			  const struct argument *argument)
{
	struct argument_value *run = NULL;

	each_lane(lane, argument->lanes) {
		value.lanes = UINT64_C(1) << lane;
		value.value = (int64_t)argument->values[lane];
		if (!run || !extend_lane_run(run, (unsigned)lane, value.value))
			run = vec_push(&examiner->values, value);
	}
}

static uint64_t gather_arguments(struct examiner *examiner, const struct placement *placement)
{
	const struct gpu_reader *reader = examiner->snapshot->gpu_reader;
	struct argument argument;

	examiner->values.count = 0;
	if (!reader->read_argument)
		return 0;
	vec_each(parameter, &placement->stack->parameters) {
		if (!reader->read_argument(examiner->unwinder, parameter->real_frame,
					   parameter->parameter, &argument))
			continue;

		struct argument_value value = {
			.level = parameter->level,
			.position = (uint16_t)parameter->position,
			.in_group = parameter->level < placement->shared_levels,
			.is_entry_value = argument.is_entry_value,
			.value = (int64_t)argument.value,
		};

		if (argument.is_uniform)
			vec_push(&examiner->values, value);
		else
			add_lane_runs(examiner, value, &argument);
	}
	return hash_argument_values(examiner->values.items, examiner->values.count);
}

uint64_t hash_argument_values(const struct argument_value *values, size_t count)
{
	_Static_assert(sizeof(*values) == 32, "it has no padding");
	return count ? hash_bytes(0, values, count * sizeof(*values)) : 0;
}

static void *copy_of(const void *data, size_t size)
{
	return size ? xmemdup(data, size) : NULL;
}

/* DRAFT borrows its reason, runs and values. */
static const struct behaviour *intern_behaviour(struct wave_batch *batch, struct behaviour *draft,
						uint64_t values_hash)
{
	uint64_t hash = hash_mix(draft->placement->group_hash, (uintptr_t)draft->dispatch);

	hash = hash_mix(hash + draft->waits_hash, draft->state << 1 | draft->has_deadline);
	hash = hash_mix(hash, values_hash);
	if (draft->reason)
		hash = hash_string(hash, draft->reason);

	struct behaviour *behaviour = map_get_pointer(&batch->behaviours, hash);

	if (behaviour)
		return behaviour;
	behaviour = xmemdup(draft, sizeof(*draft));
	behaviour->hash = hash;
	behaviour->reason = draft->reason ? xstrdup(draft->reason) : NULL;
	behaviour->runs = copy_of(draft->runs, draft->run_count * sizeof(*draft->runs));
	behaviour->values = copy_of(draft->values, draft->value_count * sizeof(*draft->values));
	map_put_pointer(&batch->behaviours, hash, behaviour);
	return behaviour;
}

static struct wave_summary summarise_unknown(struct wave_batch *batch,
					     const struct placement *placement)
{
	struct behaviour draft = { .placement = placement, .reason = placement->stack->end_reason };

	return (struct wave_summary){ .behaviour = intern_behaviour(batch, &draft, 0),
				      .stack = placement->stack };
}

static struct address_range locate_fault(struct examiner *examiner, const struct wave *wave,
					 const struct gpu_frame *frame, uint64_t group_hash)
{
	if (wave->stop == WAVE_NOT_STOPPED || !frame->code ||
	    map_get(&examiner->faulted_groups, group_hash))
		return (struct address_range){ 0 };
	map_put(&examiner->faulted_groups, group_hash, 1);

	const struct code_symbol *function =
		code_image_symbol_at(frame->code->image, frame->address);

	return function ? find_fault_range(wave, examiner->memory,
					   frame->code->bias + function->range.start) :
			  (struct address_range){ 0 };
}

static struct wave_summary summarise(struct examiner *examiner, const struct wave *wave)
{
	const struct replay_result *replay = replay_wave(examiner->replayer, wave);
	const struct gpu_stack *stack =
		examiner->snapshot->gpu_reader->unwind(examiner->unwinder, wave);
	const struct placement *placement =
		place_wave(examiner->cache, &examiner->snapshot->code, wave, stack, replay);
	uint64_t waits_hash = gather_waits(examiner, replay);
	uint64_t values_hash = gather_arguments(examiner, placement);
	struct behaviour draft = {
		.waits_hash = waits_hash,
		.dispatch = wave->dispatch,
		.placement = placement,
		.state = replay->state,
		.has_deadline = replay->has_deadline,
		.reason =
			replay->state == WAVE_STOPPED ? wave_stop_name(wave->stop) : replay->reason,
		.site_pc = placement->place == PLACE_FUNCTION ? wave->pc : replay->site.pc,
		.fault = locate_fault(examiner, wave, &stack->frames[0], placement->group_hash),
		.runs = examiner->runs.items,
		.run_count = examiner->runs.count,
		.values = examiner->values.items,
		.value_count = examiner->values.count,
	};

	return (struct wave_summary){
		.behaviour = intern_behaviour(examiner->batch, &draft, values_hash),
		.stack = placement->stack,
		.pc = wave->pc,
		.exec = wave->exec,
		.workgroup = { wave->workgroup[0], wave->workgroup[1], wave->workgroup[2] },
		.wave_in_group = wave->wave_in_group,
		.is_read = true,
		.has_identity = wave->has_identity,
	};
}

void examine_waves(const struct snapshot *snapshot, struct memory *memory,
		   struct placement_cache *cache, struct wave_batch *batch,
		   struct wave_summary *summaries)
{
	struct examiner examiner = { snapshot,
				     cache,
				     batch,
				     snapshot->gpu_reader->create_unwinder(&snapshot->code, memory),
				     .replayer = replayer_create_for(&snapshot->gpu, memory),
				     .memory = memory };
	struct wave wave;

	for (size_t i = batch->first; i < batch->first + batch->count; i++)
		summaries[i] =
			wave_read(&snapshot->gpu, &snapshot->gpu.waves.items[i], memory, &wave) ?
				summarise(&examiner, &wave) :
				summarise_unknown(batch, place_unread_wave());
	snapshot->gpu_reader->destroy_unwinder(examiner.unwinder);
	replayer_destroy(examiner.replayer);
	map_deinit(&examiner.faulted_groups);
	free(examiner.runs.items);
	free(examiner.values.items);
}

static void behaviour_destroy(void *pointer)
{
	struct behaviour *behaviour = pointer;

	free((char *)behaviour->reason);
	free(behaviour->runs);
	free(behaviour->values);
	free(behaviour);
}

void wave_batch_deinit(struct wave_batch *batch)
{
	map_deinit_freeing(&batch->behaviours, behaviour_destroy);
}
