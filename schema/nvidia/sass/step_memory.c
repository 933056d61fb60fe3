/* Loads, stores, atomics and mbarriers. */
#include "schema/nvidia/sass/step_parts.h"
#include "schema/stepper/lanes.h"

enum { ACCESS_WORD_LIMIT = 4, BLOCK_SHIFT = 24 };

/* Each lane's address, and the space that it falls in. */
struct sass_targets {
	uint64_t addresses[SASS_LANES];
	uint32_t lanes[SPACE_CONSTANT + 1];
	taint_t taint;
};

static enum address_space resolve(const struct sass_run *run, uint64_t lane, uint64_t *address)
{
	const struct machine *machine = run->machine;
	enum address_space space = run->in->address.space;

	if (space == SPACE_GLOBAL && range_holds(machine->lds_aperture, *address)) {
		*address -= machine->lds_aperture.start;
		space = SPACE_LDS;
	} else if (space == SPACE_GLOBAL && range_holds(machine->private_aperture, *address)) {
		*address -= machine->private_aperture.start;
		space = SPACE_PRIVATE;
	}
	/* The shared memory of another block of the cluster then lies past this one's end. */
	if (space == SPACE_LDS)
		*address = (uint32_t)*address ^ run->sass->identity.rank_in_cluster << BLOCK_SHIFT;
	else if (space == SPACE_PRIVATE)
		*address = private_address(machine, 0, (uint32_t)(*address & low_bits(BLOCK_SHIFT)),
					   lane);
	else if (space == SPACE_CONSTANT)
		*address =
			sass_constant_address(run->sass, run->in->address.bank, (uint32_t)*address);
	return space;
}

static void find_targets(const struct sass_run *run, struct sass_targets *targets)
{
	const struct sass_address *address = &run->in->address;
	struct sass_value base, uniform_base;

	*targets = (struct sass_targets){ 0 };
	sass_read(run, address->base, &base);
	sass_read(run, address->uniform_base, &uniform_base);
	each_lane(lane, run->lanes) {
		uint64_t *target = &targets->addresses[lane];

		*target = (base.bits[lane] << address->scale) + uniform_base.bits[lane] +
			  (uint64_t)(int64_t)address->offset;
		targets->lanes[resolve(run, lane, target)] |= 1U << lane;
		targets->taint |= sass_taint(&base, lane) | sass_taint(&uniform_base, lane);
	}
}

static struct sass_operand word_of(struct sass_operand operand, unsigned word)
{
	operand.words = 1;
	operand.value += operand.value == SASS_RZ ? 0 : word;
	return operand;
}

static void read_data(const struct sass_run *run, struct sass_operand operand, struct vector *data)
{
	struct sass_value value;

	for (unsigned word = 0; word < operand.words; word++) {
		sass_read(run, word_of(operand, word), &value);
		each_lane(lane, run->lanes) {
			data[word].values[lane] = (uint32_t)value.bits[lane];
			data[word].taints[lane] = value.taints[0][lane];
		}
	}
}

static void write_data(const struct sass_run *run, const struct vector *data)
{
	const struct sass_instruction *in = run->in;
	bool extends = in->flags & SASS_SIGNED && in->size < 4;
	struct sass_value value;

	for (unsigned word = 0; word < in->result.words; word++) {
		each_lane(lane, run->lanes) {
			uint32_t bits = data[word].values[lane];
			taint_t taint = data[word].taints[lane];

			sass_set(&value, lane,
				 extends ? (uint32_t)sign_extend(bits, in->size * 8U) : bits,
				 extends ? computed(taint) : taint);
		}
		sass_write(run, word_of(in->result, word), &value);
	}
}

/* ACCESS has all but its space, lanes and addresses. */
static bool access_targets(const struct sass_run *run, const struct sass_targets *targets,
			   struct access *access)
{
	memcpy(access->addresses, targets->addresses, sizeof(targets->addresses));
	access->address_taint = targets->taint;
	access->scalar = run->in->is_uniform;
	for (access->space = 0; access->space <= SPACE_CONSTANT; access->space++) {
		access->lanes = targets->lanes[access->space];
		if (access->lanes && !run->bus->access(run->bus, run->machine, access))
			return false;
	}
	return true;
}

static void write_flag(const struct sass_run *run, uint32_t lanes, taint_t taint)
{
	struct sass_value flag;

	each_lane(lane, run->lanes)
		sass_set(&flag, lane, lanes >> lane & 1, taint);
	sass_write(run, run->in->predicate_results[0], &flag);
}

static void join_words(const struct sass_run *run, const struct vector *data, unsigned size,
		       struct sass_value *value)
{
	each_lane(lane, run->lanes) {
		value->bits[lane] = data[0].values[lane] |
				    (size > 4 ? (uint64_t)data[1].values[lane] << 32 : 0);
		value->taints[0][lane] = data[0].taints[lane];
		value->taints[1][lane] = size > 4 ? data[1].taints[lane] : 0;
	}
}

/* A compare-and-swap that gives only its success has the comparison inside it. */
static void write_success(const struct sass_run *run, const struct access *access)
{
	struct sass_value operands[2], flag;

	join_words(run, access->data, access->size, &operands[0]);
	join_words(run, access->expected, access->size, &operands[1]);
	each_lane(lane, run->lanes)
		sass_set(&flag, lane, operands[0].bits[lane] == operands[1].bits[lane], 0);
	sass_show_comparison(run, (struct comparison){ access->size, .relation = ORDER_EQUAL },
			     operands, &flag);
	sass_write(run, run->in->result, &flag);
	sass_write(run, run->in->predicate_results[0], &flag);
}

/* An mbarrier keeps its phase in its top bit, and the operand has in its top bit the phase whose
 * end is awaited. So the wait ends when the word, taken as signed, changes sides of 0. */
static void test_phase(const struct sass_run *run, const struct vector *data)
{
	struct sass_value operands[2] = { 0 }, parity, flag;

	sass_read(run, run->in->sources[0], &parity);
	join_words(run, data, sizeof(uint64_t), &operands[0]);

	uint64_t first = (uint64_t)__builtin_ctz(run->lanes), is_odd = parity.bits[first] >> 31;
	bool is_simple = true;

	each_lane(lane, run->lanes) {
		is_simple &= parity.bits[lane] >> 31 == is_odd &&
			     !(parity.taints[0][lane] & TAINT_UNKNOWN);
		sass_set(&flag, lane, operands[0].bits[lane] >> 63 != parity.bits[lane] >> 31,
			 sass_taint(&operands[0], lane) | sass_taint(&parity, lane));
	}
	if (is_simple)
		sass_show_comparison(
			run,
			(struct comparison){ sizeof(uint64_t), .is_signed = true,
					     .relation = is_odd ? ORDER_EQUAL | ORDER_GREATER :
								  ORDER_LESS },
			operands, &flag);
	sass_write(run, run->in->predicate_results[0], &flag);
}

static void prepare_access(const struct sass_run *run, struct access *access,
			   struct vector *expected)
{
	const struct sass_instruction *in = run->in;
	bool swaps = in->operation == SASS_ATOMIC && in->mode == ATOMIC_COMPARE_SWAP;

	access->size = in->size ?: sizeof(uint64_t);
	access->is_mbarrier = in->operation == SASS_TEST_MBARRIER;
	access->coherent = in->flags & SASS_STRONG || in->operation == SASS_ATOMIC;
	if (in->operation == SASS_CHANGE_MBARRIER) {
		access->kind = ACCESS_STORE;
		for (size_t word = 0; word < 2; word++)
			fill_lanes(&access->data[word], 0, TAINT_UNKNOWN, run->lanes);
	} else if (in->operation == SASS_STORE || in->operation == SASS_ATOMIC) {
		access->kind = in->operation == SASS_STORE ? ACCESS_STORE : ACCESS_ATOMIC;
		access->atomic = in->mode;
		read_data(run, in->sources[swaps], access->data);
	}
	if (swaps)
		read_data(run, in->sources[0], expected);
}

enum step_result sass_step_memory(const struct sass_run *run)
{
	static const enum address_space queried[] = { SPACE_GLOBAL, SPACE_PRIVATE, SPACE_LDS,
						      SPACE_LDS };
	const struct sass_instruction *in = run->in;
	struct vector data[ACCESS_WORD_LIMIT], expected[2];
	struct access access = { .data = data, .expected = expected };
	struct sass_targets targets;

	find_targets(run, &targets);
	if (in->operation == SASS_QUERY_SPACE) {
		write_flag(run, targets.lanes[queried[in->mode]], targets.taint & TAINT_UNKNOWN);
		sass_write_unknown(run, in->result);
		return STEP_NEXT;
	}
	if (targets.taint & TAINT_UNKNOWN || (run->unsure && in->operation != SASS_LOAD))
		return STEP_UNKNOWN_INPUT;
	memset(data, 0, sizeof(data));
	prepare_access(run, &access, expected);
	if (!access_targets(run, &targets, &access))
		return STEP_FAULT;
	if (in->operation == SASS_TEST_MBARRIER) {
		test_phase(run, data);
	} else if (in->flags & SASS_GIVES_SUCCESS) {
		write_success(run, &access);
	} else {
		write_data(run, data);
		/* An atomic's predicate says that it needed no help from software. */
		write_flag(run, run->lanes, in->operation == SASS_ATOMIC ? 0 : TAINT_UNKNOWN);
	}
	return STEP_NEXT;
}
