/* One gfx942 wave to replay. It starts at CODE with v[0:1] and s[4:5] pointing at `words`, and v2
 * holding the lane's number. */
#pragma once

#include "schema/amdgpu/wave.h"
#include "schema/replay/replay.h"
#include "tests/support/test.h"

enum { CODE = 0x1000, WORDS = 0x20000, VGPRS = 0x50000, LDS = 0x60000, VGPR_COUNT = 8 };

struct bench {
	uint32_t words[MAX_LANES], vgprs[VGPR_COUNT][MAX_LANES], lds[1];
	struct test_memory memory;
	struct gpu_device device;
	struct gpu_workgroup workgroup;
	struct wave_slot slot;
	struct wave wave;
	struct replayer *replayer;
};

extern struct bench bench;

int bench_set_up(void **state);
int bench_tear_down(void **state);
#define CASE(name) cmocka_unit_test_setup_teardown(name, bench_set_up, bench_tear_down)

/* Fails the test unless the wave has this state and this many waits. */
const struct replay_result *replay_code(const uint32_t *code, size_t size, enum wave_state state,
					size_t wait_count);
#define replay(code, state, wait_count) replay_code(code, sizeof(code), state, wait_count)

void assert_wait(const struct wait *wait, unsigned word, enum wait_op op, int64_t awaited);
