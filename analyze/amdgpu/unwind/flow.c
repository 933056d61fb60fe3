#include "analyze/amdgpu/unwind/flow.h"

#include <string.h>

#include "schema/base/alloc.h"
#include "schema/base/bits.h"
#include "schema/base/search.h"

/* The scan stores its state at labels. Besides each branch target there is one every so many bytes,
 * so that a look-up in long straight code has little to step through. */
enum { LABEL_SPACING = 4096 };

struct label {
	size_t offset;
	struct flow_state *state; /* NULL until it is reached; only its used bytes exist */
	bool is_pending;
};

struct far_branch {
	size_t offset, target;
};

struct flow {
	struct code_target target;
	const uint8_t *code;
	size_t code_size, size;
	VEC(struct label) labels;
	VEC(struct far_branch) far_branches;
};

bool branch_finder_next(struct branch_finder *finder, const struct effect *effect, size_t offset,
			int64_t *target)
{
	int64_t next = (int64_t)(offset + effect->size);
	bool uses_pc =
		finder->has_pc && effect->sources[0].count && effect->sources[0].reg == finder->reg;

	switch (effect->kind) {
	case EFFECT_GET_PC:
		*finder = (struct branch_finder){ .sum = next,
						  .reg = effect->result.reg,
						  .has_pc = true };
		return false;
	case EFFECT_ADD:
		if (uses_pc && effect->sources[1].is_constant && !finder->has_sum) {
			finder->sum += effect->sources[1].constant;
			finder->has_sum = true;
		}
		return false;
	case EFFECT_JUMP:
	case EFFECT_CALL:
		*target = finder->sum;
		finder->has_pc = false;
		return effect->kind == EFFECT_JUMP && uses_pc && finder->has_sum;
	default:
		*target = next + effect->offset;
		return effect->kind == EFFECT_BRANCH || effect->kind == EFFECT_BRANCH_IF;
	}
}

static bool decode_at(const struct flow *flow, size_t offset, struct effect *effect)
{
	return offset < flow->code_size &&
	       effect_decode(&flow->target, flow->code + offset, flow->code_size - offset, effect);
}

DEFINE_ORDER(by_offset, struct label, offset)

static void find_labels(struct flow *flow)
{
	struct branch_finder finder = { 0 };
	struct effect effect;
	size_t next_mark = 0;
	int64_t target;

	for (size_t offset = 0; decode_at(flow, offset, &effect); offset += effect.size) {
		if (offset >= next_mark) {
			vec_push(&flow->labels, { .offset = offset });
			next_mark = offset + LABEL_SPACING;
		}
		if (!branch_finder_next(&finder, &effect, offset, &target) ||
		    (uint64_t)target >= flow->code_size)
			continue;
		if (effect.kind == EFFECT_JUMP && !target) /* a tail call to itself */
			continue;
		vec_push(&flow->labels, { .offset = (size_t)target });
		if (effect.kind == EFFECT_JUMP)
			vec_push(&flow->far_branches, { offset, (size_t)target });
	}
	if (vec_sort_distinct(&flow->labels, by_offset) > FLOW_LABEL_LIMIT)
		flow->labels.count = 0;
}

/* Merges STATE into the label at OFFSET. Returns the label if that changed it. */
static struct label *reach(struct flow *flow, size_t offset, const struct flow_state *state)
{
	struct label *label = vec_floor(&flow->labels, offset, offset);

	if (!label || label->offset != offset ||
	    (label->state && !flow_state_meet(label->state, state)))
		return NULL;
	if (!label->state) {
		label->state = xmemdup(state, flow_state_size(state));
		flow->size += flow_state_size(state);
	}
	label->is_pending = true;
	return label;
}

static size_t target_of(const struct flow *flow, const struct effect *effect, size_t offset)
{
	const struct far_branch *far = vec_floor(&flow->far_branches, offset, offset);

	if (effect->kind == EFFECT_JUMP)
		return far && far->offset == offset ? far->target : SIZE_MAX;
	return offset + effect->size + (size_t)effect->offset;
}

/* Steps from LABEL to the next one. Returns the lowest label that must be visited next. */
static struct label *follow(struct flow *flow, struct label *label, size_t *stepped)
{
	struct label *next = label + 1;
	size_t end =
		next < flow->labels.items + flow->labels.count ? next->offset : flow->code_size;
	size_t offset = label->offset;
	struct flow_state state;
	struct effect effect;

	label->is_pending = false;
	memcpy(&state, label->state, flow_state_size(label->state));
	for (; offset < end && decode_at(flow, offset, &effect); offset += effect.size) {
		*stepped += effect.size;
		flow_state_step(&state, flow->target.lane_count, &effect);
		if (effect.kind >= EFFECT_BRANCH_IF && effect.kind != EFFECT_END) {
			struct label *changed =
				reach(flow, target_of(flow, &effect, offset), &state);

			next = changed ? MIN(changed, next) : next;
		}
		if (effect.kind >= EFFECT_BRANCH)
			return next;
	}
	if (offset == end)
		reach(flow, offset, &state);
	return next;
}

static void forget_states(struct flow *flow)
{
	vec_each(label, &flow->labels)
		free(label->state);
	flow->labels.count = 0;
}

static void solve(struct flow *flow)
{
	struct label *label = flow->labels.items, *end = label + flow->labels.count;
	struct flow_state start;
	size_t stepped = 0;

	flow_state_start(&start, &flow->target);
	reach(flow, 0, &start);
	for (; label < end && stepped <= FLOW_PASS_LIMIT * flow->code_size; stepped++)
		label = label->is_pending ? follow(flow, label, &stepped) : label + 1;
	if (label < end)
		forget_states(flow);
}

struct flow *flow_create(const struct code_target *target, const uint8_t *code, size_t size)
{
	struct flow *flow = xcalloc(1, sizeof(*flow));

	flow->target = *target;
	flow->code = code;
	flow->code_size = size <= FLOW_SIZE_LIMIT ? size : 0;
	find_labels(flow);
	if (flow->labels.count)
		solve(flow);
	return flow;
}

void flow_destroy(struct flow *flow)
{
	if (!flow)
		return;
	forget_states(flow);
	free(flow->labels.items);
	free(flow->far_branches.items);
	free(flow);
}

size_t flow_size(const struct flow *flow)
{
	return sizeof(*flow) + flow->size + flow->labels.capacity * sizeof(struct label);
}

bool flow_state_at(const struct flow *flow, size_t offset, bool in_call, struct flow_state *state)
{
	const struct label *label = vec_floor(&flow->labels, offset, offset - in_call);
	struct effect effect;
	size_t at;

	if (!label || !label->state)
		return false;
	memcpy(state, label->state, flow_state_size(label->state));
	for (at = label->offset; at < offset; at += effect.size) {
		if (!decode_at(flow, at, &effect) || effect.kind >= EFFECT_BRANCH)
			return false;
		if (in_call && at + effect.size == offset) {
			flow_state_enter_call(state, flow->target.lane_count, &effect);
			return effect.kind == EFFECT_CALL;
		}
		flow_state_step(state, flow->target.lane_count, &effect);
	}
	return at == offset;
}
