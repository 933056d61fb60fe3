#include "analyze/amdgpu/unwind/frames.h"

#include "schema/base/bits.h"

/* ADDRESS has one word for each lane. Reads those of LANES, and returns LANES or 0. */
static uint64_t read_row(const struct frames *frames, uint64_t address, uint64_t lanes,
			 uint32_t out[MAX_LANES])
{
	unsigned first = (unsigned)__builtin_ctzll(lanes),
		 end = MAX_LANES - (unsigned)__builtin_clzll(lanes);

	return memory_read(frames->memory, address + 4 * first, out + first, 4 * (end - first)) ?
		       lanes :
		       0;
}

uint64_t frames_scratch(const struct frames *frames, uint64_t address, uint64_t lanes,
			uint32_t out[MAX_LANES])
{
	struct address_range scratch = frames->wave->slot->scratch;

	if (!lanes || amdgpu_wave(frames->wave)->scratch_conflict || address >= scratch.size ||
	    scratch.size - address < 4 * (MAX_LANES - (unsigned)__builtin_clzll(lanes)))
		return 0;
	return read_row(frames, scratch.start + address, lanes, out);
}

static uint64_t saved_vector(const struct frames *frames, unsigned reg, uint64_t lanes,
			     uint32_t out[MAX_LANES])
{
	const struct wave_slot *slot = frames->wave->slot;
	bool is_agpr = reg >= REG_AGPR;
	uint64_t number = reg - (is_agpr ? REG_AGPR : REG_VGPR);

	if (amdgpu_wave(frames->wave)->vgprs_void ||
	    number >= (is_agpr ? slot->agpr_count : slot->vgpr_count))
		return 0;
	return read_row(frames,
			(is_agpr ? slot->agprs : slot->vgprs) + 4 * number * frames->lane_count,
			lanes, out);
}

static bool saved_scalar(const struct wave *wave, unsigned reg, uint32_t *value)
{
	if (reg_is_exec(reg) || reg - REG_VCC < 2)
		*value = (uint32_t)((reg_is_exec(reg) ? wave->exec : amdgpu_wave(wave)->vcc) >>
				    32 * (reg % 2));
	else if (reg < MIN(wave->slot->sgpr_count, REG_VCC))
		*value = wave->sgprs[reg];
	else
		return false;
	return true;
}

/* Moves FRAME inwards past the callees that left REG alone. Returns the rule of the callee that
 * saved it, or an unmoved one if none did. */
static struct origin trace(struct reading *reading, size_t *frame, unsigned reg)
{
	for (; *frame; --*frame) {
		struct origin origin =
			unwind_row_origin(reading->frames->states[*frame - 1].row, reg);

		if (!reading->budget || (origin.is_doubtful && !reading->may_guess))
			return (struct origin){ 0 };
		reading->budget--;
		if (!origin_is_unmoved(origin, reg))
			return origin;
	}
	return origin_in(reg);
}

bool frames_slot_address(struct reading *reading, size_t frame, struct origin slot,
			 uint64_t *address)
{
	const struct frames *frames = reading->frames;
	uint32_t base;

	if (slot.kind != ORIGIN_SLOT || !frames_scalar(reading, frame, slot.reg, &base))
		return false;
	*address = (uint64_t)base *
			   (frames->states[frame].row->flat_scratch ? frames->lane_count : 1) +
		   (uint64_t)slot.offset;
	return true;
}

/* Reads the vector register or slot that ORIGIN names in FRAME. */
static uint64_t read_origin(struct reading *reading, size_t frame, struct origin origin,
			    uint64_t lanes, uint32_t out[MAX_LANES])
{
	uint64_t address;

	if (origin.kind == ORIGIN_REGISTER)
		return frames_vector(reading, frame, origin.reg, lanes, out);
	if (!lanes || !frames_slot_address(reading, frame, origin, &address))
		return 0;
	return frames_scratch(reading->frames, address, lanes, out);
}

/* FRAME saved REG only in the lanes that entered it, and may have left the others in place. */
static uint64_t read_partial(struct reading *reading, size_t frame, unsigned reg,
			     struct origin origin, uint64_t lanes, uint32_t out[MAX_LANES])
{
	const struct frame_state *state = frames_lanes(reading->frames, frame);
	uint64_t unsure = state->entered_is_exact ? 0 : lanes & ~state->entered;
	uint64_t known =
		read_origin(reading, frame, origin, (lanes & state->entered) | unsure, out);
	uint32_t in_place[MAX_LANES];

	each_lane(lane, frames_vector(reading, frame, reg, lanes & ~state->entered, in_place)) {
		uint64_t bit = UINT64_C(1) << lane;

		if (unsure & bit && !(known & bit && out[lane] == in_place[lane])) {
			reading->has_guessed = true;
			if (!reading->may_guess)
				continue;
		}
		if (!(unsure & bit && reading->guess >> lane % 2 & 1)) {
			out[lane] = in_place[lane];
			known |= bit;
		}
		unsure &= ~bit;
	}
	return known & ~unsure;
}

uint64_t frames_vector(struct reading *reading, size_t frame, unsigned reg, uint64_t lanes,
		       uint32_t out[MAX_LANES])
{
	if (!lanes || !reg_is_vector(reg))
		return 0;

	struct origin origin = trace(reading, &frame, reg);

	if (!frame)
		return saved_vector(reading->frames, reg, lanes, out);
	if (origin.is_partial)
		return read_partial(reading, frame - 1, reg, origin, lanes, out);
	return read_origin(reading, frame - 1, origin, lanes, out);
}

static bool scalar_in_lane(struct reading *reading, size_t frame, struct origin origin,
			   uint32_t *value)
{
	uint64_t lanes = origin.lane == ANY_LANE ? frames_lanes(reading->frames, frame)->active :
						   UINT64_C(1) << origin.lane;
	uint32_t words[MAX_LANES];

	if (!read_origin(reading, frame, origin, lanes & -lanes, words))
		return false;
	*value = words[__builtin_ctzll(lanes)];
	return true;
}

static bool scalar_at(struct reading *reading, size_t frame, struct origin origin, uint32_t *value)
{
	if (origin.kind == ORIGIN_LOST)
		return false;
	if (origin.kind == ORIGIN_SLOT || reg_is_vector(origin.reg))
		return scalar_in_lane(reading, frame, origin, value);
	if (!frames_scalar(reading, frame, origin.reg, value))
		return false;
	*value += (uint32_t)origin.offset;
	return true;
}

bool frames_scalar(struct reading *reading, size_t frame, unsigned reg, uint32_t *value)
{
	const struct frame_state *states = reading->frames->states;

	if (reg == REG_STACK && frame < reading->frames->count) {
		*value = states[frame].stack_pointer;
		return states[frame].has_stack_pointer;
	}

	struct origin origin = trace(reading, &frame, reg);

	if (!frame)
		return saved_scalar(reading->frames->wave, reg, value);
	return scalar_at(reading, frame - 1, origin, value);
}

static bool read_mask(struct frames *frames, size_t frame, unsigned reg, uint64_t *mask)
{
	struct reading reading = reading_of(frames);
	uint32_t low, high = 0;

	if (reg >= REG_VGPR - 1 || !frames_scalar(&reading, frame, reg, &low) ||
	    (frames->lane_count > 32 && !frames_scalar(&reading, frame, reg + 1, &high)))
		return false;
	*mask = (uint64_t)high << 32 | low;
	return true;
}

static void add_saved_masks(struct frames *frames, size_t frame)
{
	struct frame_state *state = &frames->states[frame];
	struct reading reading = reading_of(frames);
	uint32_t half;

	vec_each(mask, &state->row->masks)
		if (frames->wave->existing_lanes & ~state->entered &&
		    scalar_at(&reading, frame, mask->origin, &half))
			state->entered |= (uint64_t)half << 32 * (mask->reg - REG_EXEC) &
					  low_bits(frames->lane_count);
}

/* A lane that is active in a callee was active in all its callers. If a function saved its exec
 * mask at entry, that gives exactly the lanes that entered it. Otherwise its other saved masks give
 * some of them. */
const struct frame_state *frames_lanes(struct frames *frames, size_t frame)
{
	while (frames->lanes_known <= frame) {
		size_t next = frames->lanes_known++;
		struct frame_state *state = &frames->states[next];
		uint64_t mask;

		if (next)
			state->active = state[-1].entered;
		else
			state->active =
				read_mask(frames, 0, state->row->exec_home, &mask) ? mask : 0;
		state->entered = state->active;
		state->entered_is_exact = false;
		if (!state->row->is_outermost && read_mask(frames, next + 1, REG_EXEC, &mask) &&
		    !(state->active & ~mask)) {
			state->entered = mask;
			state->entered_is_exact = true;
		} else {
			add_saved_masks(frames, next);
		}
	}
	return &frames->states[frame];
}
