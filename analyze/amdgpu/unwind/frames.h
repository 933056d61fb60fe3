/* The registers of each frame of one wave, read only when and where they are wanted. */
#pragma once

#include "analyze/amdgpu/unwind/unwind.h"
#include "analyze/amdgpu/unwind/unwind_row.h"
#include "schema/base/map.h"

struct frame_state {
	const struct unwind_row *row;
	bool has_stack_pointer;
	uint32_t stack_pointer;
	/* Worked out on demand, from the innermost frame outwards. */
	uint64_t active;  /* lanes known to be on at the frame's pc */
	uint64_t entered; /* lanes known to have been on when it was called */
	bool entered_is_exact;
};

struct frames {
	const struct wave *wave;
	struct memory *memory;
	unsigned lane_count;
	size_t count, lanes_known; /* the second is how many have their masks */
	struct frame_state states[STACK_DEPTH_LIMIT];
};

/* One read of a register. Hostile CFI could make it fork at every frame, so it has a budget. */
struct reading {
	struct frames *frames;
	unsigned budget;
	/* A return address is checked afterwards, so reading one may use doubtful rules, and may
	 * guess whether a lane entered a call. `guess` has a bit for even lanes and one for odd. */
	bool may_guess, has_guessed;
	unsigned guess;
};

static inline struct reading reading_of(struct frames *frames)
{
	return (struct reading){ .frames = frames, .budget = 16 * STACK_DEPTH_LIMIT };
}

/* With FRAME one past the last frame, this reads what the last frame was called with. */
bool frames_scalar(struct reading *reading, size_t frame, unsigned reg, uint32_t *value);
/* Sets OUT for those of LANES in which REG is known, and returns their mask. */
uint64_t frames_vector(struct reading *reading, size_t frame, unsigned reg, uint64_t lanes,
		       uint32_t out[MAX_LANES]);
/* The same for the words from wave address ADDRESS of scratch. */
uint64_t frames_scratch(const struct frames *frames, uint64_t address, uint64_t lanes,
			uint32_t out[MAX_LANES]);
/* The wave address of a slot of FRAME. */
bool frames_slot_address(struct reading *reading, size_t frame, struct origin slot,
			 uint64_t *address);

/* FRAME's state, with `active` and `entered` filled in. */
const struct frame_state *frames_lanes(struct frames *frames, size_t frame);

struct unwinder {
	const struct code_map *code;
	struct map rows; /* from a pc, so that no lock is taken twice */
	struct gpu_stack stack;
	struct gpu_frame found[STACK_DEPTH_LIMIT];
	struct frames frames;
};
