/* The simulated GPU, seen through the product's decoder. */

#include "fixtures/demo/local.h"
#include "fixtures/runtime/runtime.h"
#include "schema/amdgpu/wave.h"
#include "tests/support/test.h"

struct snapshot {
	struct local_job *job;
	struct memory *memory;
	struct gpu_state gpu;
};

static void snapshot_deinit(struct snapshot *snapshot)
{
	gpu_state_deinit(&snapshot->gpu);
	local_job_destroy(snapshot->job);
}

static struct snapshot take(const char *scenario, struct demo_settings settings)
{
	struct snapshot snapshot = { 0 };

	settings.scenario = scenario_find(scenario);
	assert_ok(local_job_start(&settings, &snapshot.job));
	assert_ok(local_job_snapshot(snapshot.job, 0, &snapshot.gpu));
	assert_int_equal(snapshot.gpu.problems.count, 0);
	snapshot.memory = local_job_memory(snapshot.job);
	return snapshot;
}

static struct wave wave_at(const struct snapshot *snapshot, size_t index)
{
	struct wave wave;

	assert_true(wave_read(&snapshot->gpu, &snapshot->gpu.waves.items[index], snapshot->memory,
			      &wave));
	return wave;
}

TEST(residency_is_limited_by_lds)
{
	static const struct {
		const char *gpu;
		size_t compute_units;
	} gpus[] = { { "gfx90a", 110 }, { "gfx942", 304 }, { "gfx950", 256 } };

	for (size_t i = 0; i < COUNT_OF(gpus); i++) {
		CLEANUP(snapshot_deinit)
		struct snapshot snapshot =
			take("grid-too-large", (struct demo_settings){ .gpu = gpus[i].gpu });

		assert_int_equal(snapshot.gpu.workgroups.count, gpus[i].compute_units);
		assert_int_equal(snapshot.gpu.dispatches.items[0].grid_size[0],
				 (gpus[i].compute_units + 8) * 64);
	}
}

TEST(a_full_device_has_9728_waves)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = take("full-device", (struct demo_settings){ 0 });

	assert_int_equal(snapshot.gpu.waves.count, 9728);
	assert_int_equal(wave_at(&snapshot, 9727).slot->vgpr_count, 48);
}

/* Half of the workgroups can start only when others have ended. */
TEST(workgroups_take_the_places_of_those_that_end)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = take(
		"split-workgroup", (struct demo_settings){ .gpu = "gfx90a", .workgroups = 1760 });

	assert_int_equal(snapshot.gpu.workgroups.count, 1);
	assert_int_equal(snapshot.gpu.waves.count, 4);
}

static bool stack_holds(const struct snapshot *snapshot, const struct wave *wave, uint64_t wanted)
{
	uint64_t value;

	for (uint64_t at = 0; wave_read_private(wave, snapshot->memory, 63, at, &value, 8); at += 4)
		if (value == wanted)
			return true;
	return false;
}

/* Unoptimised code keeps each workgroup's own pointer on its stack. */
TEST(each_wave_has_the_scratch_that_its_record_names)
{
	static const char *const gpus[] = { "gfx90a", "gfx942" };

	setenv("HSA_ENABLE_DEBUG", "1", true);
	for (size_t g = 0; g < COUNT_OF(gpus); g++) {
		CLEANUP(snapshot_deinit)
		struct snapshot snapshot =
			take("loop-comparisons",
			     (struct demo_settings){ .gpu = gpus[g], .build = "O0" });
		uint64_t words = local_job_heap(snapshot.job, 0);

		assert_int_equal(snapshot.gpu.waves.count, 48);
		for (size_t i = 0; i < snapshot.gpu.waves.count; i++) {
			struct wave wave = wave_at(&snapshot, i);

			assert_true(wave.has_identity);
			assert_true(stack_holds(&snapshot, &wave, words + 64 * wave.workgroup[0]));
			assert_false(
				stack_holds(&snapshot, &wave, words + 64 * wave.workgroup[0] + 64));
		}
	}
	unsetenv("HSA_ENABLE_DEBUG");
}

TEST(a_full_ring_has_wrapped)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = take("full-ring", (struct demo_settings){ 0 });
	const struct gpu_dispatch *running = wave_at(&snapshot, 0).dispatch;

	assert_int_equal(snapshot.gpu.dispatches.count, SIM_RING_PACKETS);
	assert_int_equal(running->packet_id, running->queue->read_index);
	assert_true(running->packet_id > SIM_RING_PACKETS && running->packet_id % SIM_RING_PACKETS);
}

TEST(two_streams_run_at_once)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = take("two-streams", (struct demo_settings){ 0 });

	assert_int_equal(snapshot.gpu.workgroups.count, 2);
	assert_ptr_not_equal(snapshot.gpu.workgroups.items[0].queue,
			     snapshot.gpu.workgroups.items[1].queue);
}

TEST(gfx90a_has_no_identity_by_default)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = take("loop-flat", (struct demo_settings){ .gpu = "gfx90a" });

	assert_false(wave_at(&snapshot, 0).has_identity);
}

TEST(only_the_wave_that_went_wrong_is_stopped)
{
	static const struct {
		const char *scenario;
		enum wave_stop stop;
	} cases[] = { { "gpu-fault", WAVE_PAGE_FAULT }, { "trap", WAVE_ABORTED } };

	for (size_t c = 0; c < COUNT_OF(cases); c++) {
		CLEANUP(snapshot_deinit)
		struct snapshot snapshot = take(cases[c].scenario, (struct demo_settings){ 0 });

		assert_int_equal(snapshot.gpu.waves.count, 4);
		for (size_t i = 0; i < 4; i++) {
			struct wave wave = wave_at(&snapshot, i);

			assert_int_equal(wave.stop, wave.wave_in_group == 1 ? cases[c].stop :
									      WAVE_NOT_STOPPED);
		}
	}
}

/* The reductions trap on a wrong sum, so finishing checks their arithmetic too. */
TEST(collectives_finish_in_every_build)
{
	static const char *const names[] = { "absent-pe",    "reduction",	"ring-reduction",
					     "team-cycle",   "lost-deliveries", "silent-bnxt",
					     "silent-ionic", "ro-poller" };
	static const struct demo_settings builds[] = {
		{ .gpu = "gfx90a", .build = "O0", .pes = 2 },
		{ .gpu = "gfx90a", .build = "stripped", .pes = 3 },
		{ .build = "O0", .pes = 3 },
		{ .build = "nocfi", .pes = 5 },
		{ .gpu = "gfx950" },
	};

	for (size_t i = 0; i < COUNT_OF(names) * COUNT_OF(builds); i++) {
		struct demo_settings settings = builds[i % COUNT_OF(builds)];

		settings.near_miss = true;
		CLEANUP(snapshot_deinit)
		struct snapshot snapshot = take(names[i / COUNT_OF(builds)], settings);

		assert_true(local_job_is_finished(snapshot.job));
	}
}

TEST(the_atomic_barrier_needs_every_pe)
{
	for (int near_miss = 0; near_miss < 2; near_miss++) {
		CLEANUP(snapshot_deinit)
		struct snapshot snapshot =
			take("atomic-barrier", (struct demo_settings){ .near_miss = near_miss });

		assert_int_equal(local_job_is_finished(snapshot.job), near_miss);
	}
}

TEST(a_spinning_wave_costs_nothing_but_can_be_stepped)
{
	CLEANUP(snapshot_deinit)
	struct snapshot snapshot = take("loop-flat", (struct demo_settings){ 0 });
	struct sim_gpu *gpu = local_job_gpu(snapshot.job, 0);
	uint64_t pc = wave_at(&snapshot, 0).pc;
	unsigned steps = 0;

	assert_int_equal(sim_gpu_round(gpu), SIM_GPU_IDLE);
	do {
		sim_gpu_step(gpu);
		assert_ok(sim_gpu_save(gpu));
		assert_true(++steps < 20);
	} while (wave_at(&snapshot, 0).pc != pc);
	assert_true(steps > 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(residency_is_limited_by_lds),
		cmocka_unit_test(a_full_device_has_9728_waves),
		cmocka_unit_test(workgroups_take_the_places_of_those_that_end),
		cmocka_unit_test(each_wave_has_the_scratch_that_its_record_names),
		cmocka_unit_test(a_full_ring_has_wrapped),
		cmocka_unit_test(two_streams_run_at_once),
		cmocka_unit_test(gfx90a_has_no_identity_by_default),
		cmocka_unit_test(only_the_wave_that_went_wrong_is_stopped),
		cmocka_unit_test(collectives_finish_in_every_build),
		cmocka_unit_test(the_atomic_barrier_needs_every_pe),
		cmocka_unit_test(a_spinning_wave_costs_nothing_but_can_be_stepped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
