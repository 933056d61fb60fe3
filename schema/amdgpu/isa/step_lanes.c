/* Moving values between lanes. */
#include "schema/amdgpu/isa/step.h"

enum { NO_LANE = -1, ROW = 16 };

static bool is_active(uint64_t exec, int lane)
{
	return lane >= 0 && exec >> lane & 1;
}

static int quad_source(unsigned selectors, int lane)
{
	return (lane & ~3) | (int)(selectors >> 2 * (lane & 3) & 3);
}

static int dpp_source(const struct dpp *dpp, int lane)
{
	unsigned control = dpp->control;
	int row = lane & -ROW, column = lane % ROW, amount = (int)control % ROW;

	if (control < DPP_ROW_SHIFT_LEFT)
		return quad_source(control, lane);
	switch (control) {
	case DPP_ROW_SHIFT_LEFT ... DPP_ROW_SHIFT_LEFT + 15:
		return column + amount < ROW ? lane + amount : NO_LANE;
	case DPP_ROW_SHIFT_RIGHT ... DPP_ROW_SHIFT_RIGHT + 15:
		return column >= amount ? lane - amount : NO_LANE;
	case DPP_ROW_ROTATE_RIGHT ... DPP_ROW_ROTATE_RIGHT + 15:
		return row + (column + ROW - amount) % ROW;
	case DPP_WAVE_SHIFT_LEFT:
		return lane + 1 < MAX_LANES ? lane + 1 : NO_LANE;
	case DPP_WAVE_ROTATE_LEFT:
		return (lane + 1) % MAX_LANES;
	case DPP_WAVE_SHIFT_RIGHT:
		return lane ? lane - 1 : NO_LANE;
	case DPP_WAVE_ROTATE_RIGHT:
		return (lane + MAX_LANES - 1) % MAX_LANES;
	case DPP_MIRROR:
		return lane ^ 15;
	case DPP_HALF_MIRROR:
		return lane ^ 7;
	case DPP_BROADCAST_15:
		return row ? row - 1 : lane;
	case DPP_BROADCAST_31:
		return MIN(lane, 31);
	case DPP_ROW_XOR ... DPP_ROW_XOR + 15:
		return lane ^ amount;
	case DPP_EIGHT:
		return (lane & ~7) | (int)(dpp->selectors >> 3 * (lane & 7) & 7);
	default:
		return row + amount;
	}
}

/* The lanes that an instruction may take a value from. */
static uint64_t readable_lanes(const struct step *step)
{
	return step->instruction->dpp.reads_inactive ?
		       all_lanes(step->machine).mask :
		       read_lane_mask(step->machine, SREG_EXEC).value;
}

uint64_t dpp_written_lanes(const struct step *step)
{
	const struct dpp *dpp = &step->instruction->dpp;
	uint64_t readable = readable_lanes(step), lanes = 0;

	each_lane(lane, step->lanes.mask)
		if (dpp->row_mask >> lane / ROW & dpp->bank_mask >> lane / 4 % 4 & 1 &&
		    (dpp->zero_if_absent || is_active(readable, dpp_source(dpp, (int)lane))))
			lanes |= UINT64_C(1) << lane;
	return lanes;
}

/* A lane that is not active gives zero. */
static void take_lane(const struct vector *from, int source, uint64_t exec, struct vector *to,
		      size_t lane)
{
	bool active = is_active(exec, source);

	to->values[lane] = active ? from->values[source] : 0;
	to->taints[lane] = active ? from->taints[source] : 0;
}

void dpp_gather(const struct step *step, const struct vector *from, struct vector *to)
{
	uint64_t readable = readable_lanes(step);

	each_in_run(lane, step->lanes)
		take_lane(from, dpp_source(&step->instruction->dpp, (int)lane), readable, to, lane);
}

static enum step_result read_lane(const struct step *step, struct scalar selector)
{
	unsigned lane = (unsigned)selector.value % step->machine->lane_count;
	struct step one_lane = *step;
	struct vector space;

	one_lane.lanes = lanes_of(UINT64_C(1) << lane);
	const struct vector *from = read_word(&one_lane, &step->instruction->sources[0], 0, &space);

	write_scalar(step->machine, &step->instruction->destination,
		     (struct scalar){ from->values[lane],
				      { from->taints[lane] | computed(selector.taints[0]) } });
	return STEP_NEXT;
}

static enum step_result write_lane(const struct step *step)
{
	struct scalar value = read_scalar(step->machine, &step->instruction->sources[0]);
	struct scalar selector = read_scalar(step->machine, &step->instruction->sources[1]);
	struct vector *to = operand_vectors(step, &step->instruction->destination);

	if (selector.taints[0] & TAINT_UNKNOWN)
		return step_unknown(step);
	to->values[selector.value % step->machine->lane_count] = (uint32_t)value.value;
	to->taints[selector.value % step->machine->lane_count] =
		value.taints[0] | computed(selector.taints[0]);
	return STEP_NEXT;
}

static enum step_result swap_halves(const struct step *step)
{
	struct instruction back = *step->instruction;
	struct step back_step = *step;
	struct vector spaces[2][2], first, second;

	back.destination = back.sources[0];
	back.destination.part = back.destination.part ?: PART_LOW_HALF;
	back.destination.fill = FILL_PRESERVE;
	back.sources[0] = step->instruction->destination;
	back_step.instruction = &back;
	first = *read_source(step, 0, spaces[0]).words[0];
	second = *read_source(&back_step, 0, spaces[1]).words[0];
	write_word(step, 0, &first);
	write_word(&back_step, 0, &second);
	return STEP_NEXT;
}

/* Each lane takes the lane that its selector names, in its own row of 16 or in the next. */
static enum step_result permute_rows(const struct step *step)
{
	const struct instruction *instruction = step->instruction;
	struct vector spaces[2], result = zero_vector;
	const struct vector *data = operand_vectors(step, &instruction->sources[0]);
	unsigned distance = step->opcode->detail;
	bool swaps_halves = distance == 32, has_table = instruction->sources[2].words;
	const struct vector *selectors[] = {
		read_word(step, &instruction->sources[1], 0, &spaces[0]),
		read_word(step, &instruction->sources[2], 0, &spaces[1])
	};
	uint64_t readable = swaps_halves ? UINT64_MAX : readable_lanes(step), written = 0;
	struct step writing = *step;

	if (distance >= step->machine->lane_count)
		return STEP_NEXT;
	if ((lanes_taint(selectors[0], step->lanes.mask) |
	     lanes_taint(selectors[1], step->lanes.mask)) &
	    TAINT_UNKNOWN)
		return step_unknown(step);
	each_lane(lane, step->lanes.mask) {
		const struct vector *selector = selectors[has_table && lane & 8];
		uint64_t column =
			swaps_halves ?
				lane % ROW :
				selector->values[lane] >> (has_table ? lane % 8 * 4 : 0) & 15;
		int source = (int)(((lane ^ distance) & ~UINT64_C(15)) | column);

		take_lane(data, source, readable, &result, lane);
		result.taints[lane] |= computed(selector->taints[lane]);
		if (instruction->dpp.zero_if_absent || is_active(readable, source))
			written |= UINT64_C(1) << lane;
	}
	writing.lanes = lanes_of(written);
	write_word(&writing, 0, &result);
	return STEP_NEXT;
}

static enum step_result swap(const struct step *step)
{
	struct vector *first = operand_vectors(step, &step->instruction->destination);
	struct vector *second = operand_vectors(step, &step->instruction->sources[0]);
	struct vector old_first = *first, old_second = *second;
	unsigned distance = step->opcode->detail;

	if (!distance) {
		copy_lanes(first, &old_second, step->lanes.mask);
		copy_lanes(second, &old_first, step->lanes.mask);
		return STEP_NEXT;
	}
	if (step->lanes.mask != all_lanes(step->machine).mask)
		return step_unknown(step);
	/* The odd rows of the first change places with the even rows of the second. */
	for (unsigned lane = 0; lane < step->machine->lane_count; lane++)
		take_lane(lane & distance ? &old_second : &old_first, (int)(lane ^ distance),
			  UINT64_MAX, lane & distance ? first : second, lane);
	return STEP_NEXT;
}

static enum step_result permute(const struct step *step)
{
	const struct instruction *instruction = step->instruction;
	const struct vector *address = operand_vectors(step, &instruction->sources[SOURCE_ADDRESS]);
	const struct vector *data = operand_vectors(step, &instruction->sources[SOURCE_DATA]);
	bool gathers = instruction->operation == OP_GATHER_LANES;
	/* gfx10 and gfx11 permute each half of a wave64 alone. */
	unsigned reach = instruction->isa == ISA_GFX10 || instruction->isa == ISA_GFX11 ?
				 32 :
				 step->machine->lane_count;
	uint64_t exec = step->lanes.mask;
	/* Any lane's address can change what a scatter leaves in any other. */
	taint_t shared = gathers ? 0 : lanes_taint(address, step->lanes.mask);
	struct vector result = zero_vector;

	each_lane(lane, exec) {
		unsigned other =
			(unsigned)(lane & ~(reach - 1)) +
			(address->values[lane] + (uint32_t)instruction->immediate) / 4 % reach;

		if (gathers)
			take_lane(data, (int)other, exec, &result, lane);
		else
			take_lane(data, (int)lane, exec, &result, other);
	}
	each_lane(lane, exec)
		result.taints[lane] |= computed(shared | address->taints[lane]);
	write_word(step, 0, &result);
	return STEP_NEXT;
}

static enum step_result swizzle(const struct step *step)
{
	enum { QUAD_PATTERN = 0x8000, OTHER_PATTERNS = 0xc000 };
	const struct vector *data = operand_vectors(step, &step->instruction->sources[0]);
	uint32_t pattern = (uint32_t)step->instruction->immediate;
	uint32_t kept = bit_field(pattern, 4, 0) | 32, set = bit_field(pattern, 9, 5);
	struct vector result;

	if (pattern >= OTHER_PATTERNS)
		return step_unknown(step);
	each_in_run(lane, step->lanes) {
		int source = pattern & QUAD_PATTERN ?
				     quad_source(pattern, (int)lane) :
				     (int)(((lane & kept) | set) ^ bit_field(pattern, 14, 10));

		take_lane(data, source, step->lanes.mask, &result, lane);
	}
	write_word(step, 0, &result);
	return STEP_NEXT;
}

enum step_result step_lanes(const struct step *step)
{
	switch (step->instruction->operation) {
	case OP_READ_LANE:
		return read_lane(step, read_scalar(step->machine, &step->instruction->sources[1]));
	case OP_READ_FIRST_LANE:
		return read_lane(step, (struct scalar){ .value = step->lanes.begin });
	case OP_WRITE_LANE:
		return write_lane(step);
	case OP_SWAP:
	case OP_SWAP_ROWS:
		return step->opcode->flags & HALF ? swap_halves(step) : swap(step);
	case OP_PERMUTE_ROWS:
		return permute_rows(step);
	case OP_SWIZZLE_LANES:
		return swizzle(step);
	default:
		return permute(step);
	}
}
