/* The abstract state of the prologue scan: which registers, lanes and stack slots hold values that
 * the function was called with, on every path to one instruction. For example:
 *
 *     s_add_i32 s32, s32, 16           s32 is HELD_STACK + 16
 *     v_writelane_b32 v40, s30, 0      v40 is HELD_LANES, with a note that lane 0 holds s30
 *     scratch_store_b32 off, v41, s32  a note says that slot 16 holds v41
 */
#pragma once

#include "analyze/amdgpu/unwind/effect.h"
#include "analyze/amdgpu/unwind/rules.h"

enum { FLOW_NOTE_LIMIT = 640, NO_LANES = 2 };

enum held_kind {
	HELD_UNKNOWN,
	HELD_ENTRY,	      /* register `number` as it was at entry */
	HELD_LANES,	      /* spilled scalars, one in each lane; the notes say which */
	HELD_MASK,	      /* a subset of word `number` of exec at entry, or NO_LANES */
	HELD_STACK,	      /* the stack pointer at entry, plus `number` */
	HELD_ALIGNED,	      /* the base of a realigned frame, plus `number` */
	HELD_POINTER,	      /* these two are the last two divided by the lane count, */
	HELD_ALIGNED_POINTER, /* which buffer scratch needs to make a lane's address */
};

/* An abstract value. */
struct held {
	int32_t number : 27;
	uint32_t kind : 3;
	uint32_t is_partial : 1; /* only in the lanes that entered the function */
	uint32_t is_doubtful : 1;
};

/* Says what one lane of a vector register or slot holds, or with ANY_LANE, a whole slot. */
struct note {
	uint32_t key;
	struct held held;
};

enum exec_mode {
	EXEC_NORMAL,
	EXEC_ALL,   /* every lane is on, to save or restore whole registers */
	EXEC_OTHER, /* some other mask that the compiler set for a spill */
};

struct flow_state {
	uint8_t exec_mode;
	uint16_t exec_home; /* in those two modes, where the program's mask is saved; or REG_NONE */
	bool flat_scratch;
	bool uses_banks; /* gfx1250's vector operands may name registers past v255 */
	bool is_exposed; /* a variable on the stack may have been written unseen */
	uint16_t note_count;
	struct held regs[REG_COUNT];
	struct note notes[FLOW_NOTE_LIMIT]; /* sorted */
};

/* A vector register, or a slot: a word of each lane, by its lane bytes from the frame's base. */
struct holder {
	enum { IN_REGISTER, IN_FRAME, IN_ALIGNED_FRAME, NOWHERE } area;
	int32_t number;
};

struct holder note_holder(uint32_t key);
static inline unsigned note_lane(uint32_t key)
{
	return key & 0xff;
}

/* Unknown if there is no note. */
struct held flow_state_note(const struct flow_state *state, struct holder holder, unsigned lane);
/* The slot that is OFFSET lane bytes past POINTER. */
struct holder flow_state_slot(const struct flow_state *state, unsigned lane_count,
			      struct held pointer, int32_t offset);

void flow_state_start(struct flow_state *state, const struct code_target *target);
/* The bytes that are in use. */
size_t flow_state_size(const struct flow_state *state);
void flow_state_step(struct flow_state *state, unsigned lane_count, const struct effect *effect);
/* Gives the state while the call of EFFECT is in progress. */
void flow_state_enter_call(struct flow_state *state, unsigned lane_count,
			   const struct effect *effect);
/* Keeps in STATE what OTHER knows too. True if that changed it. */
bool flow_state_meet(struct flow_state *state, const struct flow_state *other);
