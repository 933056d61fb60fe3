/* The input is a seed for the GPU, the registers and memory, then the code that a wave stands at.
 * s[4:5] and v[0:1] point at memory, v2 holds the lane's number, and seed 0 makes the rest zero. */
#include "analyze/waves/fault.h"
#include "schema/amdgpu/wave.h"
#include "schema/base/bits.h"
#include "schema/base/cursor.h"
#include "schema/base/map.h"
#include "schema/replay/replay.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

enum { CODE = 0x1000, WORDS = 0x20000, SCRATCH = 0x30000, LDS = 0x40000, VGPRS = 0x50000 };
enum { WORD_COUNT = 256, VGPR_COUNT = 16, SGPR_COUNT = 32, CODE_TRIED = 0x1000 };

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void invent(uint32_t *words, size_t count, uint64_t *seed)
{
	static const uint32_t edges[] = { 0, 0, 0, 1, 2, WORDS, UINT32_MAX, 1U << 31 };

	for (size_t i = 0; i < count; i++)
		words[i] = *seed ? edges[random_next(seed) % COUNT_OF(edges)] : 0;
}

/* Returns a hash of the result. */
static uint64_t replay_and_check(struct replayer *replayer, const struct wave *wave)
{
	const struct replay_result *result = replay_wave(replayer, wave);
	uint64_t hash = hash_mix(result->state, result->site.pc);

	require(result->state == WAVE_WAITING ||
		(result->state == WAVE_UNKNOWN) == (result->reason != NULL));
	require(result->state != WAVE_WAITING || result->wait_count);
	require(result->site.call_count <= REPLAY_CALL_LIMIT);
	for (size_t i = 0; i < result->wait_count; i++) {
		const struct wait *wait = &result->waits[i];

		require(wait->size && wait->size <= sizeof(wait->value));
		hash = hash_mix(hash_mix(hash + wait->op, wait->address), wait->awaited);
	}
	return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t gpus[] = { 90402, 90010, 90500 };
	struct cursor input = cursor_over(data, size);
	uint64_t seed = cursor_u32(&input);
	uint32_t words[WORD_COUNT], vgprs[VGPR_COUNT][MAX_LANES];
	struct test_memory memory = { 0 };
	struct gpu_device device = { .vendor = &amdgpu_vendor,
				     .family = gpu_family_find(gpus[seed % COUNT_OF(gpus)]) };
	struct gpu_workgroup workgroup = { .lds = { LDS, sizeof(words) } };
	struct wave_slot slot = { .workgroup = &workgroup,
				  .vgprs = VGPRS,
				  .vgpr_count = VGPR_COUNT,
				  .sgpr_count = SGPR_COUNT,
				  .lane_count = MAX_LANES,
				  .scratch = { SCRATCH, sizeof(words) } };
	struct wave wave = { .slot = &slot,
			     .device = &device,
			     .pc = CODE + (seed >> 28) * 4,
			     .exec = ~(seed & 0xff00),
			     .existing_lanes = UINT64_MAX };

	amdgpu_wave(&wave)->flat_scratch = SCRATCH;
	invent(words, WORD_COUNT, &seed);
	invent(wave.sgprs, SGPR_COUNT, &seed);
	for (size_t number = 0; number < VGPR_COUNT; number++)
		invent(vgprs[number], MAX_LANES, &seed);
	wave.sgprs[4] = WORDS;
	wave.sgprs[5] = 0;
	for (uint32_t lane = 0; lane < MAX_LANES; lane++) {
		vgprs[0][lane] = WORDS;
		vgprs[1][lane] = 0;
		vgprs[2][lane] = lane;
	}
	test_memory_add(&memory, CODE, data + input.offset, MIN(cursor_left(&input), CODE_TRIED));
	test_memory_add(&memory, VGPRS, vgprs, sizeof(vgprs));
	for (uint64_t address = WORDS; address <= LDS; address += SCRATCH - WORDS)
		test_memory_add(&memory, address, words, sizeof(words));

	CLEANUP(replayer_destroy_at) struct replayer *replayer = replayer_create(&memory.memory);
	uint64_t first = replay_and_check(replayer, &wave);

	/* What a replayer remembers must not change its answers. */
	require(replay_and_check(replayer, &wave) == first);

	wave.stop = WAVE_PAGE_FAULT;
	wave.pc = CODE + MIN(cursor_left(&input), CODE_TRIED) / 8 * 4;
	find_fault_range(&wave, &memory.memory, CODE);
	return 0;
}
