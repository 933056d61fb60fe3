#include "analyze/amdgpu/unwind/unwind_row.h"

#include "analyze/amdgpu/unwind/flow.h"
#include "analyze/amdgpu/unwind/flow_rules.h"
#include "analyze/amdgpu/unwind/functions.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/search.h"
#include "schema/gpu/image_parts.h"

enum { CALL_SIZE = 4 };

struct row_cache {
	struct map rows, flows;
	size_t flow_bytes;
};

struct row_builder {
	struct code_image *image;
	struct row_cache *cache;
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

static const struct flow *flow_of(struct row_builder *builder, struct address_range function)
{
	struct row_cache *cache = builder->cache;
	uint64_t key = unwind_row_key(builder->target, function.start, false);
	struct flow *flow = map_get_pointer(&cache->flows, key);
	size_t size = 0;

	if (flow)
		return flow;
	if (cache->flow_bytes > SCAN_CACHE_LIMIT) {
		map_deinit_freeing(&cache->flows, destroy_flow);
		cache->flow_bytes = 0;
	}

	const uint8_t *code = code_image_bytes(builder->image, function.start, &size);

	flow = flow_create(builder->target, code, MIN(size, function.size));
	cache->flow_bytes += flow_size(flow);
	map_put_pointer(&cache->flows, key, flow);
	return flow;
}

static void scan(struct row_builder *builder)
{
	struct address_range function = image_function_at(builder->image, builder->target,
							  builder->address - builder->in_call);

	builder->has_scan = function.size && flow_state_at(flow_of(builder, function),
							   builder->address - function.start,
							   builder->in_call, &builder->state);
	if (builder->has_scan)
		flow_rules(&builder->state, builder->target->lane_count, builder->in_call,
			   &builder->scan);
}

static bool follows_call(const struct row_builder *builder)
{
	size_t size;
	const uint8_t *code = code_image_bytes(builder->image, builder->address - CALL_SIZE, &size);
	struct effect effect;

	return code && builder->address % CALL_SIZE == 0 &&
	       effect_decode(builder->target, code, MIN(size, CALL_SIZE), &effect) &&
	       effect.kind == EFFECT_CALL;
}

/* Drops the CFI rules that mislead. With no rule, exec would seem unchanged. A call overwrites the
 * return address. A caller-saved VGPR's slot holds only the inactive lanes. */
static struct origin believe_cfi(const struct row_builder *builder, unsigned reg)
{
	struct origin origin = builder->cfi.origins[reg];
	bool is_unmoved = origin_is_unmoved(origin, reg);

	if ((is_unmoved && reg_is_exec(reg)) || (builder->in_call && reg_is_return(origin.reg)) ||
	    (origin.kind == ORIGIN_SLOT && reg_is_vector(reg) && !reg_is_preserved(reg)))
		return (struct origin){ 0 };
	return origin;
}

/* CFI goes stale in an epilogue, lags in a prologue, and is silent where a function that never
 * returns saves nothing. So the scan decides, and CFI is used only where the scan is doubtful or
 * has no answer. */
static struct origin reconcile(const struct row_builder *builder, unsigned reg)
{
	unsigned lane_count = builder->target->lane_count;
	struct origin scanned = builder->scan.origins[reg], stated = believe_cfi(builder, reg);

	if (scanned.is_doubtful && flow_confirms(&builder->state, lane_count, reg, stated))
		return stated;
	if (scanned.kind != ORIGIN_LOST || (origin_is_unmoved(stated, reg) && reg != REG_STACK))
		return scanned;

	bool is_restored =
		stated.kind == ORIGIN_REGISTER &&
		flow_confirms(&builder->state, lane_count, stated.reg, origin_in(stated.reg));

	return is_restored ? scanned : stated;
}

static void add_origin(struct unwind_row *row, unsigned reg, struct origin origin)
{
	if (origin.kind == ORIGIN_LOST)
		row->lost[reg / 64] |= UINT64_C(1) << reg % 64;
	else if (!origin_is_unmoved(origin, reg))
		vec_push(&row->moved, { (uint16_t)reg, origin });
	else if (origin.is_doubtful)
		row->doubtful[reg / 64] |= UINT64_C(1) << reg % 64;
}

static void add_origins(const struct row_builder *builder, struct unwind_row *row)
{
	unsigned lane_count = builder->target->lane_count;

	for (unsigned reg = 0; reg < REG_COUNT; reg++) {
		struct origin origin = { 0 };

		if (builder->has_scan)
			origin = builder->has_cfi ? reconcile(builder, reg) :
						    builder->scan.origins[reg];
		else if (builder->has_cfi)
			origin = believe_cfi(builder, reg);
		add_origin(row, reg, origin);
	}
	row->is_from_cfi = builder->has_cfi;
	for (unsigned reg = REG_RETURN; builder->has_cfi && builder->has_scan && reg_is_return(reg);
	     reg++)
		row->is_from_cfi &=
			builder->scan.origins[reg].kind == ORIGIN_LOST ||
			flow_confirms(&builder->state, lane_count, reg, builder->cfi.origins[reg]);
}

static void describe_frame(const struct row_builder *builder, struct unwind_row *row)
{
	const struct flow_state *state = &builder->state;
	struct held frame = state->regs[REG_FRAME], stack = state->regs[REG_STACK];

	if (frame.kind == HELD_ENTRY) {
		row->frame_pointer = FRAME_POINTER_CALLERS;
	} else if (frame.kind == HELD_STACK && stack.kind == HELD_STACK) {
		row->frame_pointer = FRAME_POINTER_FROM_STACK;
		row->frame_offset = frame.number - stack.number;
	}
	for (size_t i = 0; i < state->note_count && !state->is_exposed; i++) {
		struct note note = state->notes[i];

		if (note.held.kind == HELD_ENTRY && !note.held.is_doubtful &&
		    reg_is_vector((unsigned)note.held.number) &&
		    !reg_is_preserved((unsigned)note.held.number))
			vec_push(&row->untouched_slots,
				 flow_note_origin(state, builder->target->lane_count, note));
	}
}

static void add_mask(struct unwind_row *row, struct held held, struct origin origin)
{
	if (held.kind == HELD_MASK && held.number != NO_LANES && !held.is_doubtful &&
	    row->masks.count < ROW_MASK_LIMIT)
		vec_push(&row->masks, { (uint16_t)(REG_EXEC + held.number), origin });
}

static void add_masks(const struct row_builder *builder, struct unwind_row *row)
{
	const struct flow_state *state = &builder->state;

	for (unsigned reg = 0; reg < REG_EXEC; reg++)
		add_mask(row, state->regs[reg], origin_in(reg));
	for (const struct note *note = state->notes; note < state->notes + state->note_count;
	     note++)
		add_mask(row, note->held,
			 flow_note_origin(state, builder->target->lane_count, *note));
}

static void fill(struct row_builder *builder, struct unwind_row *row)
{
	uint64_t inside = builder->address - builder->in_call;
	const struct code_symbol *symbol = code_image_symbol_at(builder->image, inside);
	const struct fde *fde = NULL;

	row->is_outermost = symbol && symbol->kind == SYMBOL_KERNEL;
	if (!row->is_outermost)
		fde = image_fde(builder->image, inside);

	enum cfi_result cfi =
		fde ? cfi_rules(fde, builder->target, inside, &builder->cfi) : CFI_NONE;

	row->is_outermost |= cfi == CFI_OUTERMOST;
	builder->has_cfi = cfi == CFI_RULES;
	builder->has_scan = false;
	/* A kernel has no caller. It is scanned only for the exec mask, to read its variables. */
	if (!row->is_outermost || (!builder->in_call && code_image_has_debug_info(builder->image)))
		scan(builder);
	row->flat_scratch = builder->has_scan ? builder->scan.flat_scratch :
			    builder->has_cfi  ? builder->cfi.flat_scratch :
						builder->target->family->flat_scratch;
	row->exec_home = builder->has_scan && builder->state.exec_mode != EXEC_NORMAL ?
				 builder->state.exec_home :
				 REG_EXEC;
	if (row->is_outermost)
		return;
	add_origins(builder, row);
	if (!builder->has_scan)
		return;
	describe_frame(builder, row);
	add_masks(builder, row);
}

static void unwind_row_destroy(void *value)
{
	struct unwind_row *row = value;

	free(row->moved.items);
	free(row->masks.items);
	free(row->untouched_slots.items);
	free(row);
}

static void row_cache_deinit(void *part)
{
	struct row_cache *cache = part;

	map_deinit_freeing(&cache->rows, unwind_row_destroy);
	map_deinit_freeing(&cache->flows, destroy_flow);
}

const struct unwind_row *image_unwind_row(struct code_image *image,
					  const struct code_target *target, uint64_t address,
					  bool in_call)
{
	static const struct unwind_row unreachable = { .is_unreachable = true };
	LOCK_IMAGE(image);
	struct row_cache *cache =
		image_part(image, &image->unwind_rows, sizeof(*cache), NULL, row_cache_deinit);
	uint64_t key = unwind_row_key(target, address, in_call);
	struct unwind_row *row = map_get_pointer(&cache->rows, key);

	if (row)
		return row;

	struct row_builder builder = { image, cache, target, address, .in_call = in_call };

	if (in_call && !follows_call(&builder))
		return &unreachable;
	row = xcalloc(1, sizeof(*row));
	fill(&builder, row);
	map_put_pointer(&cache->rows, key, row);
	return row;
}

struct origin unwind_row_origin(const struct unwind_row *row, unsigned reg)
{
	const struct moved *moved = vec_floor(&row->moved, reg, reg);
	struct origin origin = origin_in(reg);

	if (moved && moved->reg == reg)
		return moved->origin;
	if (row->lost[reg / 64] >> reg % 64 & 1)
		origin.kind = ORIGIN_LOST;
	origin.is_doubtful = row->doubtful[reg / 64] >> reg % 64 & 1;
	return origin;
}
