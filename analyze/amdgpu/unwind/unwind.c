#include "analyze/amdgpu/unwind/unwind.h"

#include "analyze/amdgpu/unwind/frames.h"

enum { GUESS_COUNT = 4 };

struct frame_site {
	const struct loaded_code *code;
	const struct unwind_row *row;
};

struct unwinder *unwinder_create(const struct code_map *code, struct memory *memory)
{
	struct unwinder *unwinder = xmalloc(sizeof(*unwinder));

	unwinder->code = code;
	unwinder->rows = (struct map){ 0 };
	unwinder->stack = (struct gpu_stack){ .frames = unwinder->found };
	unwinder->frames.memory = memory;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	map_deinit(&unwinder->rows);
	free(unwinder);
}

static struct frame_site place_at(struct unwinder *unwinder, uint64_t pc, bool in_call)
{
	struct code_target target = { unwinder->frames.wave->device->family,
				      unwinder->frames.lane_count };
	const struct loaded_code *code = code_map_find(unwinder->code, pc - in_call);

	if (!code || !target.family)
		return (struct frame_site){ .code = code };

	uint64_t key = unwind_row_key(&target, pc, in_call);
	const struct unwind_row *row = map_get_pointer(&unwinder->rows, key);

	if (!row) {
		row = image_unwind_row(code->image, &target, pc - code->bias, in_call);
		map_put_pointer(&unwinder->rows, key, row);
	}
	return (struct frame_site){ code, row };
}

static void add_frame(struct unwinder *unwinder, uint64_t pc, struct frame_site place,
		      enum frame_method method)
{
	struct frames *frames = &unwinder->frames;
	struct frame_state *state = &frames->states[frames->count];
	struct reading reading = reading_of(frames);

	state->row = place.row;
	state->has_stack_pointer =
		frames_scalar(&reading, frames->count, REG_STACK, &state->stack_pointer);
	unwinder->found[frames->count++] = (struct gpu_frame){
		.pc = pc,
		.code = place.code,
		.address = place.code ? pc - place.code->bias - (method != FOUND_BY_PC) : 0,
		.found_by = method,
	};
}

/* Adds the last frame's caller, or says why not. */
static enum stack_end add_caller(struct unwinder *unwinder, const struct unwind_row *row)
{
	enum stack_end end = STACK_NOT_SAVED;

	if (unwind_row_origin(row, REG_RETURN).kind == ORIGIN_LOST)
		return STACK_NO_RULE;
	for (unsigned guess = 0; guess < GUESS_COUNT; guess++) {
		struct reading reading = reading_of(&unwinder->frames);
		uint32_t low, high;

		reading.may_guess = true;
		reading.guess = guess;
		if (frames_scalar(&reading, unwinder->frames.count, REG_RETURN, &low) &&
		    frames_scalar(&reading, unwinder->frames.count, REG_RETURN + 1, &high)) {
			uint64_t pc = (uint64_t)high << 32 | low;
			struct frame_site place = place_at(unwinder, pc, true);

			if (place.row && !place.row->is_unreachable) {
				add_frame(unwinder, pc, place,
					  row->is_from_cfi ? FOUND_BY_CFI : FOUND_BY_PROLOGUE);
				return STACK_COMPLETE;
			}
			end = STACK_BAD_RETURN;
		}
		if (!reading.has_guessed)
			break;
	}
	return end;
}

static enum stack_end add_callers(struct unwinder *unwinder)
{
	const struct frames *frames = &unwinder->frames;
	enum stack_end end = STACK_COMPLETE;

	while (end == STACK_COMPLETE) {
		const struct unwind_row *row = frames->states[frames->count - 1].row;

		if (!row)
			return STACK_NO_CODE;
		if (row->is_outermost)
			break;
		end = frames->count == STACK_DEPTH_LIMIT ? STACK_TOO_DEEP :
							   add_caller(unwinder, row);
	}
	return end;
}

const struct gpu_stack *unwind_wave(struct unwinder *unwinder, const struct wave *wave)
{
	struct frames *frames = &unwinder->frames;

	frames->wave = wave;
	frames->lane_count = wave->slot->lane_count;
	frames->count = frames->lanes_known = 0;
	add_frame(unwinder, wave->pc, place_at(unwinder, wave->pc, false), FOUND_BY_PC);
	unwinder->stack.end = add_callers(unwinder);
	unwinder->stack.count = frames->count;
	return &unwinder->stack;
}
