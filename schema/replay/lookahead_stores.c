/* Turns the stores of a look-ahead into runs of evenly spaced words. */
#include "schema/replay/lookahead_parts.h"

enum {
	STORE_LIMIT = 2048, /* for a snapshot */
	/* For one instruction of one wave, so that a loop over data leaves room for the flag that
	 * is set after it. */
	SINGLE_WORD_REPEAT_LIMIT = 64,
	RUN_REPEAT_LIMIT = 8,
};

static const char *operation_of(const struct access *access)
{
	static const char *const names[] = {
		[ATOMIC_SWAP] = "exchange",
		[ATOMIC_COMPARE_SWAP] = "compare-and-swap",
		[ATOMIC_ADD] = "add",
		[ATOMIC_SUB] = "subtract",
		[ATOMIC_SIGNED_MIN] = "min",
		[ATOMIC_UNSIGNED_MIN] = "min",
		[ATOMIC_SIGNED_MAX] = "max",
		[ATOMIC_UNSIGNED_MAX] = "max",
		[ATOMIC_AND] = "and",
		[ATOMIC_OR] = "or",
		[ATOMIC_XOR] = "xor",
		[ATOMIC_INCREMENT] = "increment",
		[ATOMIC_DECREMENT] = "decrement",
		[ATOMIC_FLOAT] = "float",
	};

	return access->kind == ACCESS_STORE ? "store" : names[access->atomic];
}

static bool read_operand(const struct access *access, uint64_t lane, uint64_t *value)
{
	*value = 0;
	if (access->size > sizeof(*value))
		return false;
	for (unsigned word = 0; word < access_words(access); word++) {
		if (access->data[word].taints[lane])
			return false;
		*value |= (uint64_t)access->data[word].values[lane] << 32 * word;
	}
	*value &= low_bits(access->size * 8);
	return true;
}

/* The second word sets a run's stride and lane step. */
static bool extend_run(struct future_store *run, uint64_t address, uint64_t lane)
{
	uint64_t distance = address - run->address;
	uint32_t lanes_on = (uint32_t)lane - (uint32_t)__builtin_ctzll(run->lanes);

	if (run->count == 1 && !distance) {
		run->lanes |= UINT64_C(1) << lane;
		return true;
	}
	if (run->count == 1 && __builtin_popcountll(run->lanes) == 1 && distance >= run->size &&
	    distance <= INT32_MAX) {
		run->stride = distance;
		run->lane_step = lanes_on;
	}
	if (!run->stride || distance != run->stride * run->count ||
	    lanes_on != run->lane_step * run->count)
		return false;
	run->count++;
	return true;
}

static void add_run(struct runner *runner, struct future_store *store)
{
	struct workgroup_run *run = runner->run;
	uint64_t instruction = hash_mix(runner->number, store->pc);
	uint64_t key = hash_mix(hash_mix(instruction, store->address), store->lanes);
	uint64_t repeats = map_get(&run->store_counts, instruction);

	if (map_get(&run->store_counts, key))
		return;
	if (run->result->stores.count == STORE_LIMIT ||
	    repeats >= (store->count == 1 ? SINGLE_WORD_REPEAT_LIMIT : RUN_REPEAT_LIMIT)) {
		runner->missed_stores = true;
		return;
	}
	map_put(&run->store_counts, key, 1);
	map_put(&run->store_counts, instruction, repeats + 1);
	store->position = run->store_count++;
	vec_push(&run->result->stores, *store);
}

void runner_list_store(struct runner *runner, const struct access *access, uint64_t lanes)
{
	struct future_store store = { 0 };

	if (access->address_taint) {
		runner->missed_stores = true;
		return;
	}
	each_lane(lane, lanes) {
		uint64_t address = access->addresses[lane], value;
		bool has_value = read_operand(access, lane, &value);

		if (access->space == SPACE_LDS && !map_get(&runner->run->polled_lds, address))
			continue;
		if (store.count && extend_run(&store, address, lane)) {
			store.has_value &= has_value && value == store.value;
			continue;
		}
		if (store.count)
			add_run(runner, &store);
		store = (struct future_store){
			.wave = runner->number,
			.pc = runner->sandbox->machine->pc,
			.address = address,
			.lanes = UINT64_C(1) << lane,
			.value = value,
			.waits_before = runner->run->waits_passed,
			.count = 1,
			.size = access->size,
			.operation = operation_of(access),
			.has_value = has_value,
			.in_lds = access->space == SPACE_LDS,
		};
	}
	if (store.count)
		add_run(runner, &store);
}
