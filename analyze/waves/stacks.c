#include "analyze/waves/stacks.h"

#include <string.h>

/* A stack before it is symbolized. Its first few frames may come from replay. */
struct raw_stack {
	const struct gpu_frame *frames;
	size_t count, replayed;
	enum stack_end end;
};

/* The same in every process that has the code, wherever it is loaded. */
static uint64_t hash_address(uint64_t hash, const struct gpu_frame *frame)
{
	return frame->code ? hash_mix(hash + frame->code->id,
				      frame->address + frame->code->bias - frame->code->origin) :
			     hash_mix(hash, frame->pc);
}

static uint64_t hash_raw_stack(const struct raw_stack *raw)
{
	uint64_t hash = hash_mix(raw->end, raw->replayed);

	for (size_t i = 0; i < raw->count; i++) {
		const struct gpu_frame *frame = &raw->frames[i];

		hash = hash_address(hash, frame);
		hash = hash_mix(hash + frame->found_by, frame->pc - raw->frames[0].pc);
	}
	return hash;
}

static void add_frames(struct stack *stack, const struct raw_stack *raw, size_t index)
{
	const struct gpu_frame *real = &raw->frames[index];
	struct stack_frame frame = {
		.found_by = index < raw->replayed ? "replay" : frame_method_name(real->found_by),
		.code_offset = real->pc,
		.pc_delta = (int64_t)(real->pc - raw->frames[0].pc),
	};

	if (!real->code) {
		vec_push(&stack->frames, frame);
		return;
	}

	const struct source_frames *resolved = code_image_source(real->code->image, real->address);

	frame.code_hash = real->code->id;
	frame.code_offset -= real->code->origin;
	vec_each(source, &resolved->frames) {
		frame.source = source;
		frame.is_inlined = source + 1 < resolved->frames.items + resolved->frames.count;
		vec_push(&stack->frames, frame);
	}
}

static void list_parameters(struct stack *stack, size_t real_frame)
{
	for (size_t level = 0; level < stack->frames.count; level++) {
		const struct stack_frame *frame =
			&stack->frames.items[stack->frames.count - 1 - level];

		real_frame -= !frame->is_inlined;
		for (size_t i = 0; frame->source && i < frame->source->parameters.count; i++)
			if (frame->source->parameters.items[i].location)
				vec_push(&stack->parameters,
					 { &frame->source->parameters.items[i],
					   (uint32_t)real_frame, (uint32_t)level, (uint32_t)i });
	}
}

static void stack_destroy(void *pointer)
{
	struct stack *stack = pointer;

	free(stack->frames.items);
	free(stack->parameters.items);
	free(stack);
}

/* A debug file changes the frames of the same code, so the hash covers their number and lines. */
static struct stack *name_stack(const struct raw_stack *raw)
{
	struct stack *stack = xcalloc(1, sizeof(*stack));

	stack->hash = hash_raw_stack(raw);
	for (size_t i = 0; i < raw->count; i++)
		add_frames(stack, raw, i);
	stack->end_reason = stack_end_reason(raw->end);
	vec_each(frame, &stack->frames)
		stack->hash = hash_mix(stack->hash, frame->source ? frame->source->line : 0);
	list_parameters(stack, raw->count);
	return stack;
}

/* Stores FRESH under KEY, unless it is NULL or another thread came first. */
static const struct stack *exchange(struct stack_store *store, uint64_t key, struct stack *fresh)
{
	pthread_mutex_lock(&store->lock);

	const struct stack *stack = map_get_pointer(&store->stacks, key);

	if (!stack && fresh)
		map_put_pointer(&store->stacks, key, fresh);
	pthread_mutex_unlock(&store->lock);
	if (stack && fresh)
		stack_destroy(fresh);
	return stack ? stack : fresh;
}

static const struct stack *intern_stack(struct stack_store *store, const struct raw_stack *raw)
{
	uint64_t key = hash_raw_stack(raw);
	const struct stack *known = exchange(store, key, NULL);

	return known ? known : exchange(store, key, name_stack(raw));
}

static const struct stack *stack_at_site(struct stack_store *store, const struct code_map *code,
					 const struct gpu_stack *saved,
					 const struct replay_site *site)
{
	struct gpu_frame frames[1 + REPLAY_CALL_LIMIT + STACK_DEPTH_LIMIT];
	struct raw_stack raw = { .frames = frames, .end = saved->end };

	frames[raw.count++] = gpu_frame_at(code, site->pc, false);
	for (size_t i = 0; i < site->call_count; i++)
		frames[raw.count++] = gpu_frame_at(code, site->calls[i], true);
	raw.replayed = raw.count;
	for (size_t i = 1 + (size_t)site->returns; i < saved->count; i++)
		frames[raw.count++] = saved->frames[i];
	return intern_stack(store, &raw);
}

static const char *function_of(const struct stack_frame *frame)
{
	return frame->source ? frame->source->name.full : NULL;
}

static uint32_t line_of(const struct stack_frame *frame)
{
	return frame->source ? frame->source->line : 0;
}

static uint64_t hash_function(uint64_t hash, const struct stack_frame *frame)
{
	hash = hash_mix(hash, frame->code_hash);
	return function_of(frame) ? hash_string(hash, function_of(frame)) :
				    hash_mix(hash, frame->code_offset);
}

/* Identifies the call that the frame at DEPTH makes. DEPTH is not 0. */
static uint64_t call_site(const struct stack *stack, size_t depth)
{
	const struct stack_frame *frame = &stack->frames.items[depth];

	return frame[-1].is_inlined ? line_of(frame) : frame->code_offset;
}

static uint64_t hash_group(const struct stack *stack, enum place place, enum wave_stop stop)
{
	uint64_t hash = hash_mix(place, stop);

	for (size_t depth = 0; depth < stack->frames.count; depth++) {
		const struct stack_frame *frame = &stack->frames.items[depth];

		hash = hash_function(hash, frame);
		if (depth)
			hash = hash_mix(hash, call_site(stack, depth));
		else if (place != PLACE_FUNCTION)
			hash = hash_mix(hash, frame->code_offset);
	}
	return hash;
}

static size_t count_shared_levels(const struct stack *a, const struct stack *b)
{
	size_t depth_a = a->frames.count, depth_b = b->frames.count, levels = 0;

	while (depth_a-- && depth_b-- &&
	       hash_function(0, &a->frames.items[depth_a]) ==
		       hash_function(0, &b->frames.items[depth_b])) {
		levels++;
		if (!depth_a || !depth_b || call_site(a, depth_a) != call_site(b, depth_b))
			break;
	}
	return levels;
}

static enum place place_of(const struct replay_result *replay)
{
	if (replay->state == WAVE_BARRIER)
		return PLACE_BARRIER;
	if (replay->state == WAVE_STOPPED)
		return PLACE_STOP;
	return replay->state == WAVE_WAITING ||
			       (replay->state == WAVE_RUNNING && replay->wait_count) ?
		       PLACE_LOOP :
		       PLACE_FUNCTION;
}

static uint64_t hash_site(uint64_t hash, const struct replay_site *site, uint64_t pc)
{
	hash = hash_mix(hash + site->returns, site->pc - pc);
	for (size_t i = 0; i < site->call_count; i++)
		hash = hash_mix(hash, site->calls[i] - pc);
	return hash;
}

const struct placement *place_wave(struct placement_cache *cache, const struct code_map *code,
				   const struct wave *wave, const struct gpu_stack *saved,
				   const struct replay_result *replay)
{
	struct raw_stack raw = { saved->frames, saved->count, 0, saved->end };
	enum place place = place_of(replay);
	enum wave_stop stop = place == PLACE_STOP ? wave->stop : WAVE_NOT_STOPPED;
	bool has_site = place == PLACE_LOOP || place == PLACE_BARRIER;
	uint64_t key = hash_mix(hash_raw_stack(&raw) + place, stop);

	if (has_site)
		key = hash_site(key, &replay->site, wave->pc);

	struct placement *placement = map_get_pointer(&cache->placements, key);

	if (placement)
		return placement;
	placement = xmalloc(sizeof(*placement));
	placement->place = place;
	placement->stack = intern_stack(cache->store, &raw);
	placement->group_stack = has_site ?
					 stack_at_site(cache->store, code, saved, &replay->site) :
					 placement->stack;
	placement->group_hash = hash_group(placement->group_stack, place, stop);
	placement->shared_levels = count_shared_levels(placement->stack, placement->group_stack);
	map_put_pointer(&cache->placements, key, placement);
	return placement;
}

const struct placement *place_unread_wave(void)
{
	static const struct stack empty = { .end_reason =
						    "the wave's registers are not in the dump" };
	static const struct placement nowhere = { &empty, &empty, .place = PLACE_FUNCTION };

	return &nowhere;
}

void placement_cache_deinit(struct placement_cache *cache)
{
	map_deinit_freeing(&cache->placements, free);
}

void stack_store_deinit(struct stack_store *store)
{
	map_deinit_freeing(&store->stacks, stack_destroy);
}
