/* Instructions that depend on where a lane is, or on the other lanes. */
#include "schema/nvidia/sass/step_parts.h"

enum {
	SR_LANE = 0x00,
	SR_THREAD_X = 0x21,
	SR_BLOCK_X = 0x25,
	SR_SHARED_WINDOW_HIGH = 0x2f,
	SR_EQUAL_MASK = 0x38, /* then the lanes below, up to, above and from this one */
	SR_CLOCK = 0x50,      /* two words, and two more of the global timer */
	SR_RANK_IN_CLUSTER = 0x88,
	SR_ZERO = 0xff,
};

static bool read_identity(const struct sass_identity *identity, unsigned number, uint64_t lane,
			  uint64_t *bits)
{
	const uint32_t *size = identity->block_size;
	uint64_t thread = (uint64_t)identity->warp * SASS_LANES + lane;

	if (!identity->is_known || !size[0] || !size[1])
		return false;
	if (number - SR_THREAD_X < 3)
		*bits = (uint64_t[]){ thread % size[0], thread / size[0] % size[1],
				      thread / size[0] / size[1] }[number - SR_THREAD_X];
	else if (number - SR_BLOCK_X < 3)
		*bits = identity->block[number - SR_BLOCK_X];
	else if (number == SR_RANK_IN_CLUSTER)
		*bits = identity->rank_in_cluster;
	else
		return false;
	return true;
}

static void read_special(const struct sass_run *run, struct sass_value *result)
{
	unsigned number = run->in->mode;

	each_lane(lane, run->lanes) {
		uint32_t own = 1U << lane, below = own - 1;
		const uint32_t masks[] = { own, below, below | own, ~(below | own), ~below };
		uint64_t bits = 0;
		taint_t taint = 0;

		if (number == SR_LANE) {
			bits = lane;
		} else if (number - SR_EQUAL_MASK < 5) {
			bits = masks[number - SR_EQUAL_MASK];
		} else if (number == SR_SHARED_WINDOW_HIGH && run->machine->lds_aperture.size) {
			bits = run->machine->lds_aperture.start >> 32;
		} else if (number - SR_CLOCK < 4) {
			bits = run->bus->clock(run->bus) >> number % 2 * 32;
			taint = TAINT_CLOCK;
		} else if (number != SR_ZERO &&
			   !read_identity(&run->sass->identity, number, lane, &bits)) {
			taint = TAINT_UNKNOWN;
		}
		sass_set(result, lane, bits, taint);
	}
}

static void vote(const struct sass_run *run, struct sass_value *result, struct sass_value *flag)
{
	uint32_t ballot = 0;
	taint_t taint = run->unsure ? TAINT_UNKNOWN : 0;

	sass_read(run, run->in->predicates[0], flag);
	each_lane(lane, run->lanes) {
		ballot |= (uint32_t)flag->bits[lane] << lane;
		taint |= flag->taints[0][lane];
	}

	bool outcome =
		run->in->mode == SASS_VOTE_ANY ?
			ballot != 0 :
			ballot == run->lanes || (run->in->mode == SASS_VOTE_EQUAL && !ballot);

	each_lane(lane, run->lanes) {
		sass_set(result, lane, ballot, computed(taint));
		sass_set(flag, lane, outcome, taint);
	}
}

static void elect(const struct sass_run *run, struct sass_value *result, struct sass_value *flag)
{
	uint64_t leader = (uint64_t)__builtin_ctz(run->lanes);

	each_lane(lane, run->lanes) {
		sass_set(result, lane, leader, 0);
		sass_set(flag, lane, lane == leader, 0);
	}
}

/* BOUNDS has the last lane of a segment, and from bit 8 the mask of the segment's number. */
static bool find_source_lane(unsigned mode, int lane, int operand, uint64_t bounds, int *source)
{
	int segment = (int)bit_field(bounds, 12, 8), first = lane & segment;
	int last = first | ((int)bit_field(bounds, 4, 0) & ~segment);

	*source = mode == SASS_INDEX ? first | (operand & ~segment) :
		  mode == SASS_UP    ? lane - operand :
		  mode == SASS_DOWN  ? lane + operand :
				       lane ^ operand;
	return mode == SASS_UP ? *source >= last : *source <= last;
}

static void shuffle(const struct sass_run *run, struct sass_value *result, struct sass_value *flag)
{
	struct sass_value sources[3];

	for (size_t i = 0; i < 3; i++)
		sass_read(run, run->in->sources[i], &sources[i]);
	each_lane(lane, run->lanes) {
		taint_t taint = sass_taint(&sources[1], lane) | sass_taint(&sources[2], lane);
		int source;
		bool is_valid = find_source_lane(run->in->mode, (int)lane,
						 (int)(sources[1].bits[lane] % SASS_LANES),
						 sources[2].bits[lane], &source);
		uint64_t from = is_valid ? (uint64_t)source : lane;

		sass_set(flag, lane, is_valid, taint);
		sass_set(result, lane, sources[0].bits[from],
			 run->lanes >> from & 1 ? taint | sass_taint(&sources[0], from) :
						  TAINT_UNKNOWN);
	}
}

void sass_step_lanes(const struct sass_run *run)
{
	struct sass_value result, flag;

	if (run->in->operation == SASS_READ_SPECIAL)
		read_special(run, &result);
	else if (run->in->operation == SASS_VOTE)
		vote(run, &result, &flag);
	else if (run->in->operation == SASS_ELECT)
		elect(run, &result, &flag);
	else
		shuffle(run, &result, &flag);
	sass_write(run, run->in->result, &result);
	if (run->in->operation != SASS_READ_SPECIAL)
		sass_write(run, run->in->predicate_results[0], &flag);
}
