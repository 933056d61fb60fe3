/* Faults in gfx942 machine code. v[0:1] points at memory that the snapshot holds, and v[4:5] not.
 */
#include "analyze/waves/fault.h"
#include "tests/support/replay_bench.h"

#define WILD UINT64_C(0xdead0000)

#define LOAD_HELD 0xde508000, 0x037f0000	     /* global_load_dword v3, v[0:1], off sc1 */
#define LOAD_WILD 0xde508000, 0x037f0004	     /* global_load_dword v3, v[4:5], off sc1 */
#define LOAD_WILD_OVER_ITSELF 0xde508000, 0x047f0004 /* global_load_dword v4, v[4:5], off sc1 */
#define WAIT 0xbf8c0f70				     /* s_waitcnt vmcnt(0) */
#define MOVE_TO_V4 0x7e080302			     /* v_mov_b32 v4, v2 */
#define MOVE_TO_V6 0x7e0c0302			     /* v_mov_b32 v6, v2 */
#define WIDEN_EXEC 0x87fe087e			     /* s_or_b64 exec, exec, s[8:9] */
#define BRANCH 0xbf860000			     /* s_cbranch_vccz 0 */
#define MULTIPLY_MATRIX 0xd3c00000, 0x04020300	     /* v_mfma_f32_32x32x1_2b_f32 */

/* Two lanes stop at the last WORDS_AT_PC words of CODE. */
static struct address_range fault_in(const uint32_t *code, size_t size, size_t words_at_pc)
{
	for (unsigned lane = 0; lane < MAX_LANES; lane++)
		bench.vgprs[4][lane] = WILD + lane * 16;
	bench.wave.exec = 3;
	bench.wave.stop = WAVE_PAGE_FAULT;
	bench.wave.pc = CODE + size - words_at_pc * 4;
	replay_code(code, size, WAVE_STOPPED, 0);
	return find_fault_range(&bench.wave, &bench.memory.memory, CODE);
}

#define FAULT(words_at_pc, ...) \
	fault_in((uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }), words_at_pc)

#define assert_wild(range) \
	(assert_int_equal((range).start, WILD), assert_int_equal((range).size, 20))

static void the_one_access_outside_known_memory_is_found(__attribute__((unused)) void **state)
{
	assert_wild(FAULT(2, LOAD_WILD));
	assert_wild(FAULT(2, LOAD_WILD_OVER_ITSELF));
	assert_wild(FAULT(1, LOAD_WILD, LOAD_HELD, MOVE_TO_V6, WAIT));
	assert_wild(FAULT(1, LOAD_WILD, BRANCH, MULTIPLY_MATRIX, LOAD_HELD, LOAD_WILD, WAIT));
}

static void stale_registers_give_no_address(__attribute__((unused)) void **state)
{
	assert_int_equal(FAULT(1, LOAD_WILD_OVER_ITSELF, WAIT).size, 0);
	assert_int_equal(FAULT(1, LOAD_WILD, MOVE_TO_V4, WAIT).size, 0);
	assert_int_equal(FAULT(1, LOAD_WILD, WIDEN_EXEC, WAIT).size, 0);
	bench.wave.has_run_on = true;
	assert_int_equal(FAULT(2, LOAD_WILD).size, 0);
}

static void no_suspect_or_two_give_no_address(__attribute__((unused)) void **state)
{
	assert_int_equal(FAULT(1, LOAD_HELD, WAIT).size, 0);
	assert_int_equal(FAULT(1, LOAD_WILD, BRANCH, WAIT).size, 0);
	assert_int_equal(FAULT(1, LOAD_WILD, LOAD_WILD, WAIT).size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_one_access_outside_known_memory_is_found),
		CASE(stale_registers_give_no_address),
		CASE(no_suspect_or_two_give_no_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
