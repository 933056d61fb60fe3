/* The memory that a workgroup shares in a look-ahead, and how its waves get stuck and released. */
#include "schema/replay/lookahead_parts.h"

enum {
	/* A wave is stuck after this many repeats of a load, with no new load between them. */
	COHERENT_REPEATS = 3,
	LDS_REPEATS = 8,
	PLAIN_REPEATS = 64,
	CLOCK_TICKS_PER_STEP = 16,
	RELEASE_TAINTS = 16,
	WORDS_PER_STEP = 16, /* what wide accesses cost of the limit on steps */
};

/* These two are packed into a map's values, which must not be 0. */
union written_word {
	struct {
		uint32_t value, taint : 31, is_written : 1;
	};
	uint64_t packed;
};

union load_history {
	struct {
		uint64_t step : 28, epoch : 28, repeats : 8;
	};
	uint64_t packed;
};

static struct runner *runner_of(struct bus *bus)
{
	return CONTAINER_OF(bus, struct runner, bus);
}

static uint64_t word_key(enum address_space space, uint64_t address)
{
	return align_down(address, 4) | space;
}

static union written_word read_word(struct runner *runner, enum address_space space,
				    uint64_t address)
{
	union written_word word = { .packed = map_get(&runner->run->words,
						      word_key(space, address)) };

	if (!word.is_written &&
	    !sandbox_read_saved(runner->sandbox, space, align_down(address, 4), &word.value, 4))
		return (union written_word){ .taint = TAINT_UNKNOWN };
	return word;
}

static uint64_t word_state(uint64_t key, union written_word word)
{
	return word.taint & (TAINT_UNKNOWN | TAINT_CLOCK) ? 0 : hash_mix(key, word.value);
}

/* Writes SIZE bytes, at most 4. Of an unaligned word, only the first part is written. */
static void write_word(struct runner *runner, enum address_space space, uint64_t address,
		       unsigned size, uint32_t value, taint_t taint)
{
	struct workgroup_run *run = runner->run;
	uint64_t key = word_key(space, address);
	union written_word before = read_word(runner, space, address), word = before;

	memcpy((uint8_t *)&word.value + address % 4, &value, MIN(size, 4 - address % 4));
	word.taint = ((size < 4 || address % 4 ? before.taint : 0) | taint) & INT32_MAX;
	word.is_written = true;
	run->state += word_state(key, word) - word_state(key, before);
	map_put(&run->words, key, word.packed);
}

/* Stores of vectors of data are listed, but not kept: nothing waits on them within a workgroup. */
static bool is_bulk(const struct access *access)
{
	return access->space == SPACE_GLOBAL && !access->coherent && access->size >= 16 &&
	       !access_is_uniform(access);
}

static void store(struct runner *runner, const struct access *access)
{
	uint64_t lanes = access->lanes;

	runner_list_store(runner, access, lanes);
	if (is_bulk(access))
		return;
	each_lane(lane, access_is_uniform(access) ? lanes & -lanes : lanes)
		for (unsigned word = 0; word < access_words(access); word++)
			write_word(runner, access->space, access->addresses[lane] + 4 * word,
				   MIN(access->size, 4), access->data[word].values[lane],
				   access->data[word].taints[lane]);
}

static void load(struct runner *runner, struct access *access)
{
	uint64_t lanes = access->lanes;
	bool is_uniform = access_is_uniform(access);

	if (is_bulk(access)) {
		for (unsigned word = 0; word < access_words(access); word++)
			fill_lanes(&access->data[word], 0, TAINT_UNKNOWN, lanes);
		return;
	}
	sandbox_access(runner->sandbox, access);
	each_lane(lane, is_uniform ? lanes & -lanes : lanes) {
		for (unsigned i = 0; i < access_words(access); i++) {
			uint64_t address = access->addresses[lane] + 4 * i;
			union written_word word = { .packed = map_get(
							    &runner->run->words,
							    word_key(access->space, address)) };
			bool straddles = address % 4 + MIN(access->size, 4) > 4;

			if (word.is_written)
				fill_lanes(&access->data[i],
					   word.value >> address % 4 * 8 &
						   (uint32_t)low_bits(MIN(access->size, 4) * 8),
					   straddles ? TAINT_UNKNOWN : word.taint,
					   is_uniform ? lanes : UINT64_C(1) << lane);
		}
	}
}

static struct scalar lane_of(const struct vector *data, unsigned words, uint64_t lane)
{
	struct scalar scalar = { 0 };

	for (unsigned word = 0; word < words; word++) {
		scalar.value |= (uint64_t)data[word].values[lane] << 32 * word;
		scalar.taints[0] |= data[word].taints[lane];
	}
	return scalar;
}

/* Returns whether it may have changed the word. OLD gets what the lane receives. */
static bool apply_atomic(struct runner *runner, const struct access *access, uint64_t lane,
			 struct scalar *old)
{
	unsigned words = MIN(access_words(access), 2);
	struct scalar operand = lane_of(access->data, words, lane), expected = { 0 };
	uint64_t address = access->addresses[lane];

	*old = (struct scalar){ 0 };
	for (unsigned i = 0; i < words; i++) {
		union written_word word = read_word(runner, access->space, address + 4 * i);

		old->value |= (uint64_t)word.value << 32 * i;
		old->taints[0] |= word.taint;
	}
	if (access->atomic == ATOMIC_COMPARE_SWAP)
		expected = lane_of(access->expected, words, lane);

	uint64_t value =
		atomic_apply(access->atomic, 4 * words, old->value, operand.value, expected.value);
	taint_t taint = operand.taints[0] | expected.taints[0] |
			(access->atomic == ATOMIC_SWAP ? 0 : old->taints[0]) |
			(access->atomic == ATOMIC_FLOAT ? TAINT_UNKNOWN : 0);

	for (unsigned i = 0; i < words; i++)
		write_word(runner, access->space, address + 4 * i, 4, (uint32_t)(value >> 32 * i),
			   taint);
	return value != old->value || (taint | old->taints[0]) & TAINT_UNKNOWN;
}

/* An atomic that changes nothing is a poll. But a released compare-and-swap has succeeded. */
static void atomic(struct runner *runner, struct access *access, bool is_released)
{
	struct scalar old[MAX_LANES];
	uint64_t writers = is_released && access->atomic == ATOMIC_COMPARE_SWAP ? access->lanes : 0;

	each_lane(lane, access->lanes)
		writers |= (uint64_t)apply_atomic(runner, access, lane, &old[lane]) << lane;
	runner_list_store(runner, access, writers);
	each_lane(lane, access->lanes)
		for (unsigned word = 0; word < MIN(access_words(access), 2); word++)
			fill_lanes(&access->data[word], (uint32_t)(old[lane].value >> 32 * word),
				   old[lane].taints[0], UINT64_C(1) << lane);
}

static bool is_flipping(const struct runner *runner)
{
	return runner->sandbox->steps < runner->flips_until;
}

/* Counts the load's repeats. Returns whether it is one of those that a release is for. */
static bool watch_load(struct runner *runner, const struct access *access)
{
	struct workgroup_run *run = runner->run;
	bool is_global = access->space == SPACE_GLOBAL && access->coherent;
	uint64_t key = runner->sandbox->machine->pc + run->state;

	each_lane(lane, access->lanes)
		key = key * 0x9e3779b97f4a7c15 + access->addresses[lane];

	union load_history last = { .packed = map_get(&runner->loads, key) };

	if (!last.packed) {
		runner->distinct_loads++;
		runner->epoch++;
		runner->polls_global = false;
	} else if (is_flipping(runner)) {
		return run->release.runner == runner && run->release.of_global == is_global;
	}

	union load_history now = {
		.step = runner->sandbox->steps & 0xfffffff,
		.epoch = runner->epoch & 0xfffffff,
		.repeats = (last.epoch == runner->epoch ? last.repeats + 1U : 1) & 0xff
	};

	map_put(&runner->loads, key, now.packed);
	if (now.repeats == 1)
		return false;
	runner->polls_global |= is_global;
	if (access->space == SPACE_LDS)
		each_lane(lane, access->lanes)
			map_put(&run->polled_lds, access->addresses[lane], 1);
	if (now.repeats >= (is_global		       ? COHERENT_REPEATS :
			    access->space == SPACE_LDS ? LDS_REPEATS :
							 PLAIN_REPEATS)) {
		runner->status = RUNNER_STUCK;
		runner->turn_steps = (size_t)now.step - last.step;
	}
	return false;
}

static bool on_access(struct bus *bus, __attribute__((unused)) struct machine *machine,
		      struct access *access)
{
	struct runner *runner = runner_of(bus);

	if (access->space == SPACE_PRIVATE || access->space == SPACE_CONSTANT) {
		sandbox_access(runner->sandbox, access);
		return true;
	}
	runner->run->steps += (unsigned)__builtin_popcountll(access->lanes) * access_words(access) /
			      WORDS_PER_STEP * !access_is_uniform(access);
	if (access->kind == ACCESS_STORE) {
		store(runner, access);
		return true;
	}

	bool is_released = watch_load(runner, access);

	if (access->kind == ACCESS_LOAD)
		load(runner, access);
	else
		atomic(runner, access, is_released);
	for (unsigned word = 0; word < access_words(access); word++)
		add_lanes_taint(
			&access->data[word],
			(access->address_taint & TAINT_STALE) |
				(is_released ? TAINT_STALE | runner->run->release.taint : 0),
			access->lanes);
	return true;
}

/* The result of the test at PC while a wave is being released. RESULT is the true one, for LANES.
 */
static uint64_t flip(struct release *release, uint64_t pc, uint64_t lanes, uint64_t result)
{
	size_t i = 0;

	while (i < release->test_count && release->tests[i] != pc)
		i++;
	if (i == release->test_count && i < FLIPPED_TEST_LIMIT)
		release->tests[release->test_count++] = pc;

	/* Where lanes differ, nothing tells which result ends the wait, so each is tried. */
	bool flipped = (result & lanes) != lanes;

	return flipped != (release->spared >> i & 1) ? lanes : 0;
}

/* The wave's saved registers may hold a reading of the real clock, so its tests of the clock get
 * the outcomes under which replay saw it wait. */
static uint64_t test_clock(struct runner *runner, uint64_t pc, uint64_t lanes, uint64_t result)
{
	if (!runner->knows_clock_tests)
		replay_clock_tests(runner->run->replayer, &runner->wave, &runner->clock_tests);
	runner->knows_clock_tests = true;

	const struct force *force = steering_find(&runner->clock_tests, pc);

	return !force ? result : force->outcome ? lanes : 0;
}

static uint64_t decide(struct runner *runner, uint64_t pc, taint_t taint, uint64_t lanes,
		       uint64_t result)
{
	if (taint & TAINT_CLOCK)
		return test_clock(runner, pc, lanes, result);
	if (taint & runner->run->release.taint && is_flipping(runner))
		return flip(&runner->run->release, pc, lanes, result);
	return result;
}

static void on_compared(struct bus *bus, const struct machine *machine,
			struct comparison *comparison)
{
	if (comparison->taint & TAINT_UNKNOWN)
		return;
	comparison->result = decide(runner_of(bus), machine->pc, comparison->taint,
				    comparison->lanes, comparison->result);
	comparison->taint = 0;
}

void runner_on_branch(struct runner *runner, uint64_t pc)
{
	struct machine *machine = runner->sandbox->machine;
	bool taken = machine->pc != machine->fall_through;

	if (decide(runner, pc, machine->branch_taint, 1, taken) != taken)
		machine->pc = machine->other_way;
}

static void on_fill_vector(struct bus *bus, unsigned number, struct vector *vector)
{
	sandbox_fill_vector(runner_of(bus)->sandbox, number, vector);
}

static uint64_t on_clock(struct bus *bus)
{
	return runner_of(bus)->sandbox->steps * CLOCK_TICKS_PER_STEP;
}

void runner_connect(struct runner *runner)
{
	runner->bus = (struct bus){ .access = on_access,
				    .fill_vector = on_fill_vector,
				    .clock = on_clock,
				    .compared = on_compared };
}

void release_begin(struct workgroup_run *run, struct runner *runner)
{
	run->release = (struct release){
		.runner = runner,
		.of_global = runner->polls_global,
		.taint = (taint_t)TAINT_STALE << (1 + run->releases++ % RELEASE_TAINTS),
		.spared = runner->attempt,
	};
	/* One lane often polls for the whole workgroup, so the others' tests are flipped too. */
	each_runner(each, run)
		each->flips_until = each->sandbox->steps + 3 * runner->turn_steps;
}
