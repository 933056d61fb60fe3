/* The values of parameters in one wave. A wrong value is worse than none, so each is read only
 * for the lanes in which its location is known to hold. */
#include "analyze/amdgpu/unwind/frames.h"
#include "analyze/amdgpu/unwind/parameters.h"
#include "schema/base/bits.h"

struct frame_reader {
	struct location_reader reader;
	struct frames *frames;
	size_t frame;
	bool is_callers_view; /* registers are read as they were when the frame was called */
	struct evaluation evaluation;
};

static bool read_scalar(struct frame_reader *self, unsigned reg, uint32_t *value)
{
	const struct unwind_row *row = self->frames->states[self->frame].row;
	struct reading reading = reading_of(self->frames);

	if (self->is_callers_view || reg != REG_FRAME || row->frame_pointer == FRAME_POINTER_OWN)
		return frames_scalar(&reading, self->frame + self->is_callers_view, reg, value);
	if (row->frame_pointer == FRAME_POINTER_CALLERS ||
	    !frames_scalar(&reading, self->frame, REG_STACK, value))
		return false;
	*value += (uint32_t)row->frame_offset;
	return true;
}

/* A location list can outlast the epilogue's restoring of a callee-saved VGPR, as when the loads
 * form one clause. No parameter is passed in such a register, so it holds none. */
static bool holds_callers_value(const struct frame_reader *self, unsigned reg)
{
	const struct unwind_row *row = self->frames->states[self->frame].row;

	return reg_is_vector(reg) && reg_is_preserved(reg) && !row->is_outermost &&
	       origin_is_unmoved(unwind_row_origin(row, reg), reg);
}

static void read_register(struct frame_reader *self, const struct location *at, uint64_t lanes,
			  struct lane_words *out)
{
	struct reading reading = reading_of(self->frames);
	size_t frame = self->frame + self->is_callers_view;
	uint64_t word = at->offset / 4;
	uint32_t words[MAX_LANES];

	if (at->at_entry || (!self->is_callers_view && holds_callers_value(self, at->reg)))
		return;
	if (!reg_is_vector(at->reg)) {
		out->is_uniform = true;
		if (word < at->words && read_scalar(self, at->reg + (unsigned)word, out->words))
			out->lanes = lanes;
	} else if (!self->evaluation.names_lane) {
		out->lanes = word ? 0 : frames_vector(&reading, frame, at->reg, lanes, out->words);
	} else if (word < self->frames->lane_count &&
		   frames_vector(&reading, frame, at->reg, UINT64_C(1) << word, words)) {
		*out = (struct lane_words){ lanes, true, { words[word] } };
	}
}

static bool read_bytes(const struct frames *frames, const struct location *at, unsigned lane,
		       unsigned size, uint32_t *word)
{
	uint8_t *bytes = (uint8_t *)word + at->offset % 4;

	*word = 0;
	switch (at->space) {
	case DWARF_SPACE_GLOBAL:
		return memory_read(frames->memory, at->offset, bytes, size);
	case DWARF_SPACE_GENERIC:
		return wave_read_generic(frames->wave, frames->memory, lane, at->offset, bytes,
					 size);
	case DWARF_SPACE_LDS:
		return wave_read_lds(frames->wave, frames->memory, at->offset, bytes, size);
	default:
		return false;
	}
}

static void read_memory(const struct frames *frames, const struct location *at, unsigned size,
			uint64_t lanes, struct lane_words *out)
{
	uint64_t aligned = align_down(at->offset, 4);

	if (at->space == DWARF_SPACE_LANE) {
		out->lanes = at->offset > UINT32_MAX ?
				     0 :
				     frames_scratch(frames, aligned * frames->lane_count, lanes,
						    out->words);
	} else if (at->space == DWARF_SPACE_GENERIC) {
		each_lane(lane, lanes)
			out->lanes |= (uint64_t)read_bytes(frames, at, (unsigned)lane, size,
							   &out->words[lane])
				      << lane;
	} else {
		out->is_uniform = true;
		if (at->space == DWARF_SPACE_WAVE ? frames_scratch(frames, aligned, 1, out->words) :
						    read_bytes(frames, at, 0, size, out->words))
			out->lanes = lanes;
	}
}

static void read_location(struct location_reader *reader, const struct location *at, unsigned size,
			  uint64_t lanes, struct lane_words *out)
{
	struct frame_reader *self = CONTAINER_OF(reader, struct frame_reader, reader);

	if (at->kind == LOCATION_REGISTER)
		read_register(self, at, lanes, out);
	else if (!self->is_callers_view) /* memory may have changed since the call */
		read_memory(self->frames, at, size, lanes, out);
}

/* True if the location is the same for every lane. */
static bool locate(struct frame_reader *self, struct cursor expression,
		   const struct parameter *parameter, unsigned lane, struct location *at)
{
	self->evaluation.lane = lane;
	self->reader.has_varied = false;
	if (!expression_evaluate(&self->evaluation, expression, NULL, at))
		*at = (struct location){ 0 };
	at->offset += parameter->location->offset;
	return !self->reader.has_varied && !self->evaluation.names_lane;
}

static bool read_located(struct frame_reader *self, const struct location *at,
			 const struct parameter *parameter, uint64_t lanes, struct argument *out)
{
	return location_read(&self->reader, &self->evaluation.pieces, at, parameter->size, lanes,
			     out);
}

static bool read_each_lane(struct frame_reader *self, struct cursor expression,
			   const struct parameter *parameter, uint64_t lanes, struct argument *out)
{
	struct argument one;
	struct location at;

	out->lanes = 0;
	out->is_uniform = true;
	each_lane(lane, lanes) {
		locate(self, expression, parameter, (unsigned)lane, &at);
		if (!read_located(self, &at, parameter, UINT64_C(1) << lane, &one))
			continue;
		out->value = out->lanes ? out->value : one.value;
		out->is_uniform &= one.value == out->value;
		out->values[lane] = one.value;
		out->lanes |= UINT64_C(1) << lane;
	}
	return out->lanes;
}

static bool set_uniform(struct argument *out, uint64_t lanes, uint64_t value, unsigned size)
{
	out->lanes = lanes;
	out->is_uniform = true;
	out->value = value & low_bits(8 * size);
	return lanes;
}

static bool read_kernarg(const struct unwinder *unwinder, size_t frame,
			 const struct parameter *parameter, struct argument *out)
{
	const struct kernel_argument *argument = parameter->location->kernel_argument;
	const struct wave *wave = unwinder->frames.wave;
	const struct gpu_frame *found = &unwinder->found[frame];
	uint64_t value = 0;

	if (!argument || !wave->dispatch ||
	    wave->dispatch->kernel_entry != parameter->location->entry + found->code->bias)
		return false;
	return memory_read(unwinder->frames.memory,
			   wave->dispatch->kernarg + argument->offset + parameter->location->offset,
			   &value, parameter->size) &&
	       set_uniform(out, wave->existing_lanes, value, parameter->size);
}

/* Optimised code says which registers a parameter came in, and the unwind row where they went. */
static bool read_as_passed(struct frame_reader *self, const struct parameter *parameter,
			   uint64_t lanes, struct argument *out)
{
	struct location at;

	if (!lanes || !parameter->location->at_entry.size ||
	    self->frames->states[self->frame].row->is_outermost)
		return false;
	self->is_callers_view = true;

	bool is_known = locate(self, parameter->location->at_entry, parameter, 0, &at) &&
			location_piece(&self->evaluation.pieces, &at, 0).location.kind ==
				LOCATION_REGISTER &&
			read_located(self, &at, parameter, lanes, out);

	self->is_callers_view = false;
	return is_known;
}

static bool is_untouched(struct frame_reader *self, uint64_t lane_address, unsigned size)
{
	uint64_t start = lane_address * self->frames->lane_count, address;
	unsigned found = 0;

	vec_each(slot, &self->frames->states[self->frame].row->untouched_slots) {
		struct reading reading = reading_of(self->frames);

		found += frames_slot_address(&reading, self->frame, *slot, &address) &&
			 address - start < (uint64_t)size * self->frames->lane_count;
	}
	return found == (size + 3) / 4;
}

/* Reads the parameter at its current location. Inactive lanes may have missed a later move or
 * spill, so they are read only if the parameter has one fixed place on the stack. */
static bool read_as_now(struct frame_reader *self, const struct parameter *parameter,
			const struct frame_state *state, struct argument *argument)
{
	const struct parameter_location *location = parameter->location;
	struct location at;
	bool is_shared = locate(self, location->here, parameter,
				(unsigned)__builtin_ctzll(state->active | UINT64_C(1) << 31), &at);
	bool has_home = location->is_fixed && at.kind == LOCATION_MEMORY;
	uint64_t lanes =
		has_home && is_shared && !location->is_inlined ? state->entered : state->active;

	if (has_home && location->in_prologue)
		return false;
	argument->is_entry_value =
		location->is_const ||
		(has_home && is_shared && at.space == DWARF_SPACE_LANE && location->is_scalar &&
		 !location->is_inlined && is_untouched(self, at.offset, parameter->size));
	if (is_shared)
		return read_located(self, &at, parameter, lanes, argument);
	return read_each_lane(self, location->here, parameter, lanes, argument);
}

static bool read_argument(struct unwinder *unwinder, size_t frame,
			  const struct parameter *parameter, struct argument *argument)
{
	const struct parameter_location *location = parameter->location;
	const struct frame_state *state = frames_lanes(&unwinder->frames, frame);
	unsigned lane_count = unwinder->frames.lane_count;
	struct variable_context variable = {
		.tables = &location->tables,
		.frame_base = location->frame_base,
		.bias = unwinder->found[frame].code->bias,
		.stack_unit = state->row->flat_scratch ? 1 : lane_count,
		.is_scalar = location->is_scalar,
		.in_kernel = state->row->is_outermost,
	};
	struct frame_reader self;

	self.reader.read = read_location;
	self.frames = &unwinder->frames;
	self.frame = frame;
	self.is_callers_view = false;
	self.evaluation.reader = &self.reader;
	self.evaluation.variable = &variable;
	self.evaluation.lane_count = lane_count;
	argument->is_entry_value = true;
	if (read_kernarg(unwinder, frame, parameter, argument) ||
	    read_as_passed(&self, parameter, state->entered, argument))
		return true;
	if (location->has_constant)
		return set_uniform(argument, state->active, location->constant, parameter->size);
	return location->here.size && read_as_now(&self, parameter, state, argument);
}

bool unwinder_argument(struct unwinder *unwinder, size_t frame, const struct parameter *parameter,
		       struct argument *argument)
{
	unsigned bits = 8 * parameter->size;

	if (!parameter->location || frame >= unwinder->frames.count ||
	    !unwinder->frames.states[frame].row ||
	    !read_argument(unwinder, frame, parameter, argument))
		return false;
	if (parameter->kind != PARAMETER_SIGNED)
		return true;
	argument->value = (uint64_t)sign_extend(argument->value, bits);
	each_lane(lane, argument->is_uniform ? 0 : argument->lanes)
		argument->values[lane] = (uint64_t)sign_extend(argument->values[lane], bits);
	return true;
}
