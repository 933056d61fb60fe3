/* Turns what the prologue scan knows into rules, and checks those of CFI against it. */
#pragma once

#include "analyze/amdgpu/unwind/flow_state.h"

/* Of several places that hold a register, IN_CALL prefers one that the callee must preserve. */
void flow_rules(const struct flow_state *state, unsigned lane_count, bool in_call,
		struct frame_rules *rules);

/* Whether the scan, too, finds the caller's REG at ORIGIN. */
bool flow_confirms(const struct flow_state *state, unsigned lane_count, unsigned reg,
		   struct origin origin);

/* Where NOTE lies; lost if no register points into its frame. */
struct origin flow_note_origin(const struct flow_state *state, unsigned lane_count,
			       struct note note);
