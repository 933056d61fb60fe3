#include "analyze/amdgpu/unwind/plan.h"

#include "analyze/amdgpu/unwind/flow.h"
#include "analyze/amdgpu/unwind/flow_rules.h"
#include "analyze/amdgpu/unwind/functions.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/search.h"
#include "schema/gpu/image_parts.h"

enum { CALL_SIZE = 4 };

struct plans {
	struct map plans, flows;
	size_t flow_bytes;
};

struct planner {
	struct code_image *image;
	struct plans *cache;
	const struct code_target *target;
	uint64_t address;
	bool in_call, has_cfi, has_scan;
	struct flow_state state;
	struct frame_rules cfi, scan;
};

static void destroy_flow(void *flow)
{
	flow_destroy(flow);
}

static const struct flow *flow_of(struct planner *p, struct address_range function)
{
	struct plans *cache = p->cache;
	uint64_t key = plan_key(p->target, function.start, false);
	struct flow *flow = map_get_pointer(&cache->flows, key);
	size_t size = 0;

	if (flow)
		return flow;
	if (cache->flow_bytes > SCAN_CACHE_LIMIT) {
		map_deinit_freeing(&cache->flows, destroy_flow);
		cache->flow_bytes = 0;
	}

	const uint8_t *code = code_image_bytes(p->image, function.start, &size);

	flow = flow_create(p->target, code, MIN(size, function.size));
	cache->flow_bytes += flow_size(flow);
	map_put_pointer(&cache->flows, key, flow);
	return flow;
}

static void scan(struct planner *p)
{
	struct address_range function =
		image_function_at(p->image, p->target, p->address - p->in_call);

	p->has_scan =
		function.size && flow_state_at(flow_of(p, function), p->address - function.start,
					       p->in_call, &p->state);
	if (p->has_scan)
		flow_rules(&p->state, p->target->lane_count, p->in_call, &p->scan);
}

static bool follows_call(const struct planner *p)
{
	size_t size;
	const uint8_t *code = code_image_bytes(p->image, p->address - CALL_SIZE, &size);
	struct effect effect;

	return code && p->address % CALL_SIZE == 0 &&
	       effect_decode(p->target, code, MIN(size, CALL_SIZE), &effect) &&
	       effect.kind == EFFECT_CALL;
}

/* CFI is silent on an exec that was not saved. Of a vector register that callers save, it says
 * "in this slot" when only the lanes that were off are there. */
static struct origin believe_cfi(const struct planner *p, unsigned reg)
{
	struct origin origin = p->cfi.origins[reg];
	bool is_unmoved = origin_is_unmoved(origin, reg);

	if ((is_unmoved && reg_is_exec(reg)) || (p->in_call && reg_is_return(origin.reg)) ||
	    (origin.kind == ORIGIN_SLOT && reg_is_vector(reg) && !reg_is_preserved(reg)))
		return (struct origin){ 0 };
	return origin;
}

/* CFI goes stale in an epilogue, lags in a prologue, and is silent where a function that never
 * returns saves nothing. So the scan decides, and CFI settles its doubts and fills its gaps. */
static struct origin reconcile(const struct planner *p, unsigned reg)
{
	unsigned lane_count = p->target->lane_count;
	struct origin scanned = p->scan.origins[reg], stated = believe_cfi(p, reg);

	if (scanned.is_doubtful && flow_confirms(&p->state, lane_count, reg, stated))
		return stated;
	if (scanned.kind != ORIGIN_LOST || (origin_is_unmoved(stated, reg) && reg != REG_STACK))
		return scanned;

	bool is_restored = stated.kind == ORIGIN_REGISTER &&
			   flow_confirms(&p->state, lane_count, stated.reg, origin_in(stated.reg));

	return is_restored ? scanned : stated;
}

static void add_origin(struct plan *plan, unsigned reg, struct origin origin)
{
	if (origin.kind == ORIGIN_LOST)
		plan->lost[reg / 64] |= UINT64_C(1) << reg % 64;
	else if (!origin_is_unmoved(origin, reg))
		vec_push(&plan->moved, { (uint16_t)reg, origin });
	else if (origin.is_doubtful)
		plan->doubtful[reg / 64] |= UINT64_C(1) << reg % 64;
}

static void add_origins(const struct planner *p, struct plan *plan)
{
	unsigned lane_count = p->target->lane_count;

	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		struct origin origin = { 0 };

		if (p->has_scan)
			origin = p->has_cfi ? reconcile(p, reg) : p->scan.origins[reg];
		else if (p->has_cfi)
			origin = believe_cfi(p, reg);
		add_origin(plan, reg, origin);
	}
	plan->is_from_cfi = p->has_cfi;
	for (unsigned reg = REG_RETURN; p->has_cfi && p->has_scan && reg_is_return(reg); reg++)
		plan->is_from_cfi &= p->scan.origins[reg].kind == ORIGIN_LOST ||
				     flow_confirms(&p->state, lane_count, reg, p->cfi.origins[reg]);
}

static void describe_frame(const struct planner *p, struct plan *plan)
{
	const struct flow_state *state = &p->state;
	struct held frame = state->regs[REG_FRAME], stack = state->regs[REG_STACK];

	if (frame.kind == HELD_ENTRY) {
		plan->frame_pointer = FRAME_POINTER_CALLERS;
	} else if (frame.kind == HELD_STACK && stack.kind == HELD_STACK) {
		plan->frame_pointer = FRAME_POINTER_FROM_STACK;
		plan->frame_offset = frame.number - stack.number;
	}
	for (size_t i = 0; i < state->note_count && !state->is_exposed; i++) {
		struct note note = state->notes[i];

		if (note.held.kind == HELD_ENTRY && !note.held.is_doubtful &&
		    reg_is_vector((unsigned)note.held.number) &&
		    !reg_is_preserved((unsigned)note.held.number))
			vec_push(&plan->untouched_slots,
				 flow_note_origin(state, p->target->lane_count, note));
	}
}

static void add_mask(struct plan *plan, struct held held, struct origin origin)
{
	if (held.kind == HELD_MASK && held.number != NO_LANES && !held.is_doubtful &&
	    plan->masks.count < PLAN_MASK_LIMIT)
		vec_push(&plan->masks, { (uint16_t)(REG_EXEC + held.number), origin });
}

static void add_masks(const struct planner *p, struct plan *plan)
{
	const struct flow_state *state = &p->state;

	for (unsigned reg = 0; reg < REG_EXEC; reg++)
		add_mask(plan, state->regs[reg], origin_in(reg));
	for (const struct note *note = state->notes; note < state->notes + state->note_count;
	     note++)
		add_mask(plan, note->held, flow_note_origin(state, p->target->lane_count, *note));
}

static void fill(struct planner *p, struct plan *plan)
{
	uint64_t inside = p->address - p->in_call;
	const struct code_symbol *symbol = code_image_symbol_at(p->image, inside);
	const struct cfi_entry *entry = NULL;

	plan->is_outermost = symbol && symbol->kind == SYMBOL_KERNEL;
	if (!plan->is_outermost)
		entry = image_cfi_entry(p->image, inside);

	enum cfi_result cfi = entry ? cfi_rules(entry, p->target, inside, &p->cfi) : CFI_NONE;

	plan->is_outermost |= cfi == CFI_OUTERMOST;
	p->has_cfi = cfi == CFI_RULES;
	p->has_scan = false;
	/* Of a kernel, only its variables need anything: the lanes that are on. */
	if (!plan->is_outermost || (!p->in_call && code_image_has_debug_info(p->image)))
		scan(p);
	plan->flat_scratch = p->has_scan ? p->scan.flat_scratch :
			     p->has_cfi	 ? p->cfi.flat_scratch :
					   p->target->family->flat_scratch;
	plan->exec_home =
		p->has_scan && p->state.exec_mode != EXEC_NORMAL ? p->state.exec_home : REG_EXEC;
	if (plan->is_outermost)
		return;
	add_origins(p, plan);
	if (!p->has_scan)
		return;
	describe_frame(p, plan);
	add_masks(p, plan);
}

static void plan_destroy(void *value)
{
	struct plan *plan = value;

	free(plan->moved.items);
	free(plan->masks.items);
	free(plan->untouched_slots.items);
	free(plan);
}

static void *plans_create(__attribute__((unused)) struct code_image *image)
{
	return xcalloc(1, sizeof(struct plans));
}

static void plans_destroy(void *part)
{
	struct plans *cache = part;

	map_deinit_freeing(&cache->plans, plan_destroy);
	map_deinit_freeing(&cache->flows, destroy_flow);
	free(cache);
}

const struct plan *image_plan(struct code_image *image, const struct code_target *target,
			      uint64_t address, bool in_call)
{
	static const struct plan unreachable = { .is_unreachable = true };
	LOCK_IMAGE(image);
	struct plans *cache = image_part(image, &image->plans, plans_create, plans_destroy);
	uint64_t key = plan_key(target, address, in_call);
	struct plan *plan = map_get_pointer(&cache->plans, key);

	if (plan)
		return plan;

	struct planner planner = { image, cache, target, address, .in_call = in_call };

	if (in_call && !follows_call(&planner))
		return &unreachable;
	plan = xcalloc(1, sizeof(*plan));
	fill(&planner, plan);
	map_put_pointer(&cache->plans, key, plan);
	return plan;
}

struct origin plan_origin(const struct plan *plan, unsigned reg)
{
	const struct moved *moved = vec_floor(&plan->moved, reg, reg);
	struct origin origin = origin_in(reg);

	if (moved && moved->reg == reg)
		return moved->origin;
	if (plan->lost[reg / 64] >> reg % 64 & 1)
		origin.kind = ORIGIN_LOST;
	origin.is_doubtful = plan->doubtful[reg / 64] >> reg % 64 & 1;
	return origin;
}
