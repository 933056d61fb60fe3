#include "tests/support/replay_bench.h"

struct bench bench;

int bench_set_up(__attribute__((unused)) void **state)
{
	bench = (struct bench){
		.device = { .vendor = &amdgpu_vendor,
			    .family = gpu_family_find(90402),
			    .target = "gfx942" },
		.workgroup.lds = { LDS, sizeof(bench.lds) },
		.slot = { .workgroup = &bench.workgroup,
			  .vgprs = VGPRS,
			  .vgpr_count = VGPR_COUNT,
			  .sgpr_count = 32,
			  .lane_count = 64 },
		.wave = { .slot = &bench.slot, .device = &bench.device, .pc = CODE, .exec = 1 },
	};
	bench.wave.sgprs[4] = WORDS;
	for (unsigned lane = 0; lane < MAX_LANES; lane++) {
		bench.vgprs[0][lane] = WORDS;
		bench.vgprs[2][lane] = lane;
	}
	return 0;
}

int bench_tear_down(__attribute__((unused)) void **state)
{
	replayer_destroy(bench.replayer);
	return 0;
}

const struct replay_result *replay_code(const uint32_t *code, size_t size, enum wave_state state,
					size_t wait_count)
{
	bench.memory.count = 0;
	test_memory_add(&bench.memory, CODE, code, size);
	test_memory_add(&bench.memory, WORDS, bench.words, sizeof(bench.words));
	test_memory_add(&bench.memory, VGPRS, bench.vgprs, sizeof(bench.vgprs));
	test_memory_add(&bench.memory, LDS, bench.lds, sizeof(bench.lds));
	replayer_destroy(bench.replayer);
	bench.replayer = replayer_create(&bench.memory.memory);

	const struct replay_result *result = replay_wave(bench.replayer, &bench.wave);

	assert_string_equal(wave_state_name(result->state), wave_state_name(state));
	assert_int_equal(result->wait_count, wait_count);
	return result;
}

void assert_wait(const struct wait *wait, unsigned word, enum wait_op op, int64_t awaited)
{
	assert_int_equal(wait->address, WORDS + word * 4);
	assert_int_equal(wait->op, op);
	assert_int_equal(wait->awaited, awaited);
}
