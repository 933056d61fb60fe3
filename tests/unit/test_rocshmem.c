/* Properties of the rocSHMEM reader, over the demo's library in this process. */
#include <unistd.h>

#include "fixtures/demo/local.h"
#include "schema/base/map.h"
#include "schema/host/modules.h"
#include "schema/libraries/rocshmem/reader.h"
#include "tests/support/test.h"

static const char *const scenario_names[] = { "absent-pe", "lost-deliveries", "ro-transport" };

/* The process's memory, with one kind of fault. */
struct faulty_memory {
	struct memory memory;
	struct memory *inner;
	const struct host_maps *maps;
	const struct library_state *only_kept;
	uint64_t hole, noise_seed;
	size_t device_reads;
};

struct job {
	struct local_job *local;
	struct host_maps maps;
	struct faulty_memory memory;
	struct library_state whole;
};

static void *reader;

static void read_state(struct memory *memory, struct library_state *state)
{
	*state = LIBRARY_STATE_EMPTY;
	rocshmem_reader.read(reader, &(struct library_process){ .memory = memory }, state);
}

static bool is_kept(const struct library_state *state, uint64_t address, size_t size)
{
	vec_each(range, &state->keep.list)
		if (range_holds(*range, address) && range_holds(*range, address + size - 1))
			return true;
	return false;
}

static size_t read_faulty(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct faulty_memory *faulty = CONTAINER_OF(memory, struct faulty_memory, memory);
	const struct mapping *mapping = host_maps_find(faulty->maps, address);
	size_t known = faulty->inner->read(faulty->inner, address, out, size);

	faulty->device_reads += mapping && mapping->kind == MAPPING_DEVICE;
	if (faulty->only_kept && !is_kept(faulty->only_kept, address, size))
		return 0;
	if (faulty->hole - address < known)
		return faulty->hole - address;
	if (faulty->noise_seed && known && random_next(&faulty->noise_seed) % 4 == 0)
		((uint8_t *)out)[random_next(&faulty->noise_seed) % known] ^= 0xff;
	return known;
}

static void start(struct job *job, const char *scenario)
{
	struct demo_settings settings = { .scenario = scenario_find(scenario) };

	*job = (struct job){ 0 };
	assert_ok(local_job_start(&settings, &job->local));
	assert_ok(host_maps_read(getpid(), &job->maps));
	job->memory = (struct faulty_memory){ { read_faulty },
					      local_job_memory(job->local),
					      .maps = &job->maps };
	if (!reader) {
		struct host_modules modules = { 0 };

		host_modules_update(&modules, getpid(), &job->maps, job->memory.inner);
		reader = rocshmem_reader.create(&modules);
		host_modules_deinit(&modules);
	}
	read_state(&job->memory.memory, &job->whole);
	assert_int_equal(job->whole.pe, job->whole.pe_count - 1);
	assert_true(job->whole.pe > 0);
}

static void finish(struct job *job)
{
	library_state_deinit(&job->whole);
	host_maps_deinit(&job->maps);
	local_job_destroy(job->local);
}

static void for_each_scenario(void (*check)(struct job *))
{
	for (size_t i = 0; i < COUNT_OF(scenario_names); i++) {
		struct job job;

		start(&job, scenario_names[i]);
		check(&job);
		finish(&job);
	}
}

static void check_kept(struct job *job)
{
	CLEANUP(library_state_deinit) struct library_state again;
	const struct facts *facts = &job->whole.facts;

	assert_int_equal(job->memory.device_reads, 0);
	assert_false(is_kept(&job->whole, job->whole.heap.start, 1));
	job->memory.only_kept = &job->whole;
	read_state(&job->memory.memory, &again);
	assert_int_equal(again.facts.bytes.count, facts->bytes.count);
	assert_memory_equal(again.facts.bytes.items, facts->bytes.items, facts->bytes.count);
}

TEST(the_kept_ranges_are_enough_and_no_doorbell_is_read)
{
	for_each_scenario(check_kept);
}

/* These describe the process; other columns number the rows or say what was readable. */
static bool is_reading(const struct fact_field *field)
{
	static const char *const columns[] = {
		"pe",	  "pe_count", "heap_size", "pe_start",	   "stride",	  "member",
		"slot",	  "peer",     "posted",	   "completed",	   "outstanding", "remote_address",
		"locked", "failed",   "doorbell",  "heap_address",
	};

	for (size_t i = 0; i < COUNT_OF(columns); i++)
		if (strcmp(field->column, columns[i]) == 0)
			return field->type == FACT_TYPE_INTEGER;
	return false;
}

/* An unused pair or ring gets a row when its position cannot be read. */
static bool may_be_unused(const struct fact *fact)
{
	int64_t position;

	if (strcmp(fact->table, "queue_pairs") == 0)
		return !fact_integer(fact, "posted", &position);
	return strcmp(fact->table, "ro_rings") == 0 &&
	       !fact_integer(fact, "write_index", &position);
}

/* Returns how many there are. Each must be among SEEN already, unless ADD. */
static size_t visit_readings(const struct facts *facts, struct map *seen, bool add)
{
	struct cursor cursor = facts_cursor(facts);
	struct fact fact;
	size_t count = 0;

	while (facts_next(&cursor, &fact)) {
		if (may_be_unused(&fact))
			continue;
		for (const struct fact_field *f = fact.fields; f < fact.fields + fact.count; f++) {
			uint64_t key = hash_string((uint64_t)f->integer, f->column);

			if (!is_reading(f))
				continue;
			if (add)
				map_put(seen, key, 1);
			else if (!map_get(seen, key))
				fail_msg("%s.%s became %jd", fact.table, f->column, f->integer);
			count++;
		}
	}
	return count;
}

static void check_holes(struct job *job)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	size_t whole = visit_readings(&job->whole.facts, &seen, true), costly = 0, trials = 0;

	vec_each(range, &job->whole.keep.list) {
		for (uint64_t at = 0; at < range->size && at < 512; at += 8, trials++) {
			CLEANUP(library_state_deinit) struct library_state state;

			job->memory.hole = range->start + at;
			read_state(&job->memory.memory, &state);
			costly += visit_readings(&state.facts, &seen, false) < whole / 2;
		}
	}
	/* Only the few words that lead to everything else may cost much. */
	assert_true(trials > 50);
	assert_in_range(costly, 1, 8);
}

TEST(a_read_error_makes_values_unknown_and_never_wrong)
{
	for_each_scenario(check_holes);
}

static void check_noise(struct job *job)
{
	for (uint64_t seed = 1; seed <= 100; seed++) {
		CLEANUP(library_state_deinit) struct library_state state;
		struct cursor cursor;
		struct fact fact;

		job->memory.noise_seed = seed;
		read_state(&job->memory.memory, &state);
		cursor = facts_cursor(&state.facts);
		assert_true(facts_next_in(&cursor, "runtimes", &fact));
		assert_true(state.pe == -1 || state.pe < state.pe_count);
		assert_true(state.facts.bytes.count < 256 << 20);
	}
}

TEST(damaged_objects_are_read_within_bounds)
{
	for_each_scenario(check_noise);
}

extern const void ***backend_object __asm__("_ZN8rocshmem7backendE");

/* A destructor leaves the base class's vtable, and every other member as it was. */
static void check_destroyed(struct job *job)
{
	const char *const type_info[] = { NULL, "N8rocshmem7BackendE" };
	const void *base_vtable[] = { type_info, NULL }, **own_vtable = *backend_object;
	CLEANUP(library_state_deinit) struct library_state state;

	*backend_object = &base_vtable[1];
	read_state(&job->memory.memory, &state);
	*backend_object = own_vtable;
	assert_int_equal(state.pe, job->whole.pe);
	assert_int_equal(state.heap.size, 0);
	vec_each(range, &state.keep.list)
		assert_true(!is_kept(&job->whole, range->start, 1) ||
			    range_holds(*range, (uintptr_t)backend_object) ||
			    range_holds(*range, (uintptr_t)&backend_object));
}

TEST(no_pointer_of_a_destroyed_backend_is_followed)
{
	for_each_scenario(check_destroyed);
}

static void check_reused(struct job *job)
{
	CLEANUP(library_state_deinit) struct library_state state;
	uint64_t address = (uintptr_t)backend_object;
	size_t size = 0;

	while (is_kept(&job->whole, address + size, 1))
		size++;
	assert_true(size > 0);

	AUTO_FREE void *saved = xmemdup(backend_object, size);

	memset(backend_object, 'S', size);
	read_state(&job->memory.memory, &state);
	memcpy(backend_object, saved, size);
	assert_int_equal(state.heap.size, 0);
	for (size_t i = 0; i < size; i++)
		assert_false(is_kept(&state, address + i, 1));
}

TEST(nothing_is_kept_of_a_backend_whose_memory_was_reused)
{
	for_each_scenario(check_reused);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kept_ranges_are_enough_and_no_doorbell_is_read),
		cmocka_unit_test(a_read_error_makes_values_unknown_and_never_wrong),
		cmocka_unit_test(damaged_objects_are_read_within_bounds),
		cmocka_unit_test(no_pointer_of_a_destroyed_backend_is_followed),
		cmocka_unit_test(nothing_is_kept_of_a_backend_whose_memory_was_reused),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	if (reader)
		rocshmem_reader.destroy(reader);
	return failures;
}
