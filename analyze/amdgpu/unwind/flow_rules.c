#include "analyze/amdgpu/unwind/flow_rules.h"

#include <string.h>

enum { REG_BASE = 34 };

/* A register that points into the frame. The stack pointer is preferred, since its value is known
 * even if no callee saved it. */
static unsigned pointer_into(const struct flow_state *state, unsigned kind)
{
	for (unsigned reg = REG_STACK; reg <= REG_BASE; reg++)
		if (state->regs[reg].kind == kind)
			return reg;
	return REG_NONE;
}

static struct origin slot_origin(const struct flow_state *state, unsigned lane_count,
				 struct holder slot)
{
	unsigned reg = pointer_into(state, slot.area == IN_FRAME ? HELD_STACK : HELD_ALIGNED);

	if (reg == REG_NONE)
		return (struct origin){ 0 };

	int64_t base = (int64_t)state->regs[reg].number * (state->flat_scratch ? lane_count : 1);

	return (struct origin){ .kind = ORIGIN_SLOT,
				.reg = (uint16_t)reg,
				.offset = (int32_t)((int64_t)slot.number * lane_count - base),
				.lane = ANY_LANE };
}

struct origin flow_note_origin(const struct flow_state *state, unsigned lane_count,
			       struct note note)
{
	struct holder holder = note_holder(note.key);
	struct origin origin = holder.area == IN_REGISTER ? origin_in((unsigned)holder.number) :
							    slot_origin(state, lane_count, holder);

	origin.lane = (uint8_t)note_lane(note.key);
	return origin;
}

static unsigned rank(struct origin origin, unsigned reg, bool in_call)
{
	bool is_safe = !in_call || origin.kind == ORIGIN_SLOT || reg_is_preserved(origin.reg);
	bool needs_lanes =
		origin.is_partial || (!reg_is_vector(reg) && origin.lane == ANY_LANE &&
				      (origin.kind == ORIGIN_SLOT || reg_is_vector(origin.reg)));

	if (origin.kind == ORIGIN_LOST)
		return 0;
	return 1 + 16U * !origin.is_doubtful + 8U * is_safe + 4U * !needs_lanes +
	       2U * (origin.kind == ORIGIN_REGISTER) + origin_is_unmoved(origin, reg);
}

static void offer(struct frame_rules *rules, struct held held, struct origin origin, bool in_call)
{
	if (held.kind != HELD_ENTRY)
		return;

	unsigned reg = (unsigned)held.number;

	origin.is_partial = held.is_partial && reg_is_vector(reg);
	origin.is_doubtful = held.is_doubtful;
	if (rank(origin, reg, in_call) > rank(rules->origins[reg], reg, in_call))
		rules->origins[reg] = origin;
}

void flow_rules(const struct flow_state *state, unsigned lane_count, bool in_call,
		struct frame_rules *rules)
{
	unsigned base = pointer_into(state, HELD_STACK);

	memset(rules, 0, sizeof(*rules));
	rules->flat_scratch = state->flat_scratch;
	for (unsigned reg = 0; reg < REG_COUNT; reg++)
		offer(rules, state->regs[reg], origin_in(reg), in_call);
	for (const struct note *note = state->notes; note < state->notes + state->note_count;
	     note++)
		offer(rules, note->held, flow_note_origin(state, lane_count, *note), in_call);
	if (base != REG_NONE) {
		rules->origins[REG_STACK] = origin_in(base);
		rules->origins[REG_STACK].offset = -state->regs[base].number;
	}
}

static struct held held_at(const struct flow_state *state, unsigned lane_count,
			   struct origin origin)
{
	struct holder holder = { IN_REGISTER, origin.reg };

	if (origin.kind == ORIGIN_SLOT)
		holder = flow_state_slot(state, lane_count, state->regs[origin.reg],
					 origin.offset / (int32_t)lane_count);
	else if (origin.lane == ANY_LANE)
		return state->regs[origin.reg];
	return flow_state_note(state, holder, origin.lane);
}

bool flow_confirms(const struct flow_state *state, unsigned lane_count, unsigned reg,
		   struct origin origin)
{
	if (origin.kind == ORIGIN_LOST)
		return false;

	struct held held = held_at(state, lane_count, origin);

	if (reg == REG_STACK)
		return held.kind == HELD_STACK && held.number == -(int64_t)origin.offset;
	return held.kind == HELD_ENTRY && held.number == (int32_t)reg;
}
