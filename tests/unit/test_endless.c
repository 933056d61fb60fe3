/* Which loops are taken to be endless. */
#include "schema/replay/endless.h"
#include "tests/support/replay_bench.h"

static bool is_endless(const uint32_t *code, size_t size, enum wave_state state)
{
	struct sandbox *sandbox = sandbox_create(&bench.memory.memory);

	replay_code(code, size, state, state == WAVE_WAITING);
	assert_true(sandbox_start(sandbox, &bench.wave));

	bool result = loops_for_ever(sandbox);

	sandbox_destroy(sandbox);
	return result;
}

#define ENDLESS(state, ...) \
	is_endless((const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }), state)

/* clang-format off */
#define COUNT 0x80068106 /* s_add_u32 s6, s6, 1 */
#define WRAP 0x8606bf06 /* s_and_b32 s6, s6, 63 */
#define BACK(words) (0xbf82ffff - (words)) /* s_branch */
#define UNTIL_SET 0x7d940681, 0xbf86fffc, 0xbf810000 /* go back 3 words unless v3 is 1, or end */
#define LOAD_GLOBAL 0xde508000, 0x037f0000 /* global_load_dword v3, v[0:1], off sc1 */
#define LOAD_LDS 0xd86c0000, 0x03000001 /* ds_read_b32 v3, v1 */
#define STORE 0xdc708008, 0x007f0000 /* global_store_dword v[0:1], v0, off offset:8 */
#define READ_CLOCK 0xc0900200, 0 /* s_memtime s[8:9] */
/* clang-format on */

static void a_count_that_wraps_is_endless(void **state)
{
	(void)state;
	assert_true(ENDLESS(WAVE_RUNNING, COUNT, WRAP, BACK(2)));
}

static void one_that_rises_is_not(void **state)
{
	(void)state;
	assert_false(ENDLESS(WAVE_RUNNING, COUNT, BACK(1)));
}

static void nor_is_a_poll(void **state)
{
	(void)state;
	assert_false(ENDLESS(WAVE_WAITING, LOAD_GLOBAL, UNTIL_SET));
}

static void nor_a_poll_of_lds(void **state)
{
	(void)state;
	assert_false(ENDLESS(WAVE_WAITING, LOAD_LDS, UNTIL_SET));
}

static void nor_a_loop_that_the_wave_has_yet_to_reach(void **state)
{
	(void)state;
	assert_false(ENDLESS(WAVE_RUNNING, COUNT, BACK(0)));
}

static void nor_one_that_changes_memory(void **state)
{
	(void)state;
	assert_false(ENDLESS(WAVE_RUNNING, STORE, BACK(2)));
}

static void nor_one_that_reads_the_clock(void **state)
{
	(void)state;
	assert_false(ENDLESS(WAVE_RUNNING, READ_CLOCK, BACK(2)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_count_that_wraps_is_endless),
		CASE(one_that_rises_is_not),
		CASE(nor_is_a_poll),
		CASE(nor_a_poll_of_lds),
		CASE(nor_a_loop_that_the_wave_has_yet_to_reach),
		CASE(nor_one_that_changes_memory),
		CASE(nor_one_that_reads_the_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
