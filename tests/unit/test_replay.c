/* Loops in gfx942 machine code, one for each way that replay could be misled. */
#include <string.h>

#include "tests/support/replay_bench.h"

static const uint32_t both_words[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0xde508008, 0x047f0000, /* global_load_dword v4, v[0:1], off offset:8 sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xd0ca0008, 0x00020882, /* v_cmp_eq_u32 s[8:9], 2, v4 */
	0x86ea086a,		/* s_and_b64 vcc, vcc, s[8:9] */
	0xbf86fff7,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t tested_in_reverse[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0xde508008, 0x047f0000, /* global_load_dword v4, v[0:1], off offset:8 sc1 */
	0xd0ca0008, 0x00020882, /* v_cmp_eq_u32 s[8:9], 2, v4 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0x87ea086a,		/* s_or_b64 vcc, vcc, s[8:9] */
	0xbf86fff7,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t one_then_other[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf86fffc,		/* s_cbranch_vccz top */
	0xde508008, 0x047f0000, /* global_load_dword v4, v[0:1], off offset:8 sc1 */
	0x7d940882,		/* v_cmp_eq_u32 vcc, 2, v4 */
	0xbf86fff8,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t either_word[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf870004,		/* s_cbranch_vccnz out */
	0xde508008, 0x047f0000, /* global_load_dword v4, v[0:1], off offset:8 sc1 */
	0x7d880880,		/* v_cmp_gt_i32 vcc, 0, v4 */
	0xbf86fff8,		/* s_cbranch_vccz top */
	0xbf810000,		/* out: s_endpgm */
};

static const uint32_t in_range[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d960685,		/* v_cmp_le_u32 vcc, 5, v3 */
	0xbf86fffc,		/* s_cbranch_vccz top */
	0x7d9c0689,		/* v_cmp_ge_u32 vcc, 9, v3 */
	0xbf86fffa,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t masked[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x2606068c,		/* v_and_b32 v3, 12, v3 */
	0x7d940684,		/* v_cmp_eq_u32 vcc, 4, v3 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t scalar_bit[] = {
	0xc0030202, 0x00000000, /* top: s_load_dword s8, s[4:5], 0 glc */
	0x86088108,		/* s_and_b32 s8, s8, 1 */
	0xbf84fffc,		/* s_cbranch_scc0 top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t top_half_is_s6[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x20060690,		/* v_lshrrev_b32 v3, 16, v3 */
	0x7d940606,		/* v_cmp_eq_u32 vcc, s6, v3 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t plus_lane_reaches_s6[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x68060503,		/* v_add_u32 v3, v3, v2 */
	0x7d960606,		/* v_cmp_le_u32 vcc, s6, v3 */
	0x89fe6a7e,		/* s_andn2_b64 exec, exec, vcc */
	0xbf89fffa,		/* s_cbranch_execnz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t within_eight_of_s6[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x6a060606,		/* v_sub_u32 v3, s6, v3 */
	0x7d880688,		/* v_cmp_gt_i32 vcc, 8, v3 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t biased_range[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x680606c5,		/* v_add_u32 v3, -5, v3 */
	0x7d980683,		/* v_cmp_gt_u32 vcc, 3, v3 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t squared[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0xd2850003, 0x00020703, /* v_mul_lo_u32 v3, v3, v3 */
	0x7d940689,		/* v_cmp_eq_u32 vcc, 9, v3 */
	0xbf86fffa,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t widened_byte[] = {
	0xde408000, 0x037f0000, /* top: global_load_ubyte v3, v[0:1], off sc1 */
	0xd1c90003, 0x02210103, /* v_bfe_i32 v3, v3, 0, 8 */
	0x7d8806c3,		/* v_cmp_gt_i32 vcc, -3, v3 */
	0xbf86fffa,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t own_ticket[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d940503,		/* v_cmp_eq_u32 vcc, v3, v2 */
	0x89fe6a7e,		/* s_andn2_b64 exec, exec, vcc */
	0xbf89fffb,		/* s_cbranch_execnz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t all_lanes_agree[] = {
	0xd1fd0000, 0x04010502, /* v_lshl_add_u32 v0, v2, 2, v0 */
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d9a0681,		/* v_cmp_ne_u32 vcc, 1, v3 */
	0xbf87fffc,		/* s_cbranch_vccnz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t with_pause[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf870008,		/* s_cbranch_vccnz out */
	0xc0940200, 0x00000000, /* s_memrealtime s[8:9] */
	0xc0940280, 0x00000000, /* pause: s_memrealtime s[10:11] */
	0x808a080a,		/* s_sub_u32 s10, s10, s8 */
	0xbf0ac00a,		/* s_cmp_lt_u32 s10, 64 */
	0xbf85fffb,		/* s_cbranch_scc1 pause */
	0xbf82fff4,		/* s_branch top */
	0xbf810000,		/* out: s_endpgm */
};

static const uint32_t with_time_left[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf870006,		/* s_cbranch_vccnz out */
	0xc0940200, 0x00000000, /* s_memrealtime s[8:9] */
	0x81880806,		/* s_sub_i32 s8, s6, s8 */
	0xbf028008,		/* s_cmp_gt_i32 s8, 0 */
	0xbf85fff7,		/* s_cbranch_scc1 top */
	0xbf920002,		/* s_trap 2 */
	0xbf810000,		/* out: s_endpgm */
};

static const uint32_t under_lock[] = {
	0x7e0a0281,		/* top: v_mov_b32 v5, 1 */
	0xdd018008, 0x047f0500, /* global_atomic_swap v4, v[0:1], v5, off offset:8 sc0 */
	0x7d940880,		/* v_cmp_eq_u32 vcc, 0, v4 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xde508000, 0x037f0000, /* global_load_dword v3, v[0:1], off sc1 */
	0x7e0a0280,		/* v_mov_b32 v5, 0 */
	0xdc708008, 0x007f0500, /* global_store_dword v[0:1], v5, off offset:8 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf86fff4,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t exchanges_s6[] = {
	0x7e0a0206,		/* top: v_mov_b32 v5, s6 */
	0xdd018000, 0x047f0500, /* global_atomic_swap v4, v[0:1], v5, off sc0 */
	0x7d940807,		/* v_cmp_eq_u32 vcc, s7, v4 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t sums_three[] = {
	0xbe860080,		/* top: s_mov_b32 s6, 0 */
	0xbe870080,		/* s_mov_b32 s7, 0 */
	0xc0010202, 0x00000006, /* next: s_load_dword s8, s[4:5], s6 glc */
	0x80070807,		/* s_add_u32 s7, s7, s8 */
	0x80068406,		/* s_add_u32 s6, s6, 4 */
	0xbf0a8c06,		/* s_cmp_lt_u32 s6, 12 */
	0xbf85fffa,		/* s_cbranch_scc1 next */
	0xbf068307,		/* s_cmp_eq_u32 s7, 3 */
	0xbf84fff6,		/* s_cbranch_scc0 top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t works_until_told[] = {
	0x7e0a0281,		/* top: v_mov_b32 v5, 1 */
	0xdd088008, 0x007f0500, /* global_atomic_add v[0:1], v5, off offset:8 */
	0xde508000, 0x037f0000, /* global_load_dword v3, v[0:1], off sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf86fff9,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t counts_to_word[] = {
	0x80068106,		/* top: s_add_u32 s6, s6, 1 */
	0xde508000, 0x037f0000, /* global_load_dword v3, v[0:1], off sc1 */
	0x7d920606,		/* v_cmp_lt_u32 vcc, s6, v3 */
	0xbf87fffb,		/* s_cbranch_vccnz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t ignores_word[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0x380a0a80,		/* v_addc_co_u32 v5, vcc, 0, v5, vcc */
	0xbf82fffb,		/* s_branch top */
};

static const uint32_t only_computes[] = {
	0x80068106, /* top: s_add_u32 s6, s6, 1 */
	0xbf82fffe, /* s_branch top */
};

static const uint32_t plain_load[] = {
	0xdc508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf86fffc,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t plain_check_in_count[] = {
	0xdc508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off */
	0x80068106,		/* s_add_u32 s6, s6, 1 */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t plain_check_in_bounded_count[] = {
	0xdc508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf870004,		/* s_cbranch_vccnz out */
	0x80068106,		/* s_add_u32 s6, s6, 1 */
	0xbf0aff06, 0x00100000, /* s_cmp_lt_u32 s6, 0x100000 */
	0xbf85fff8,		/* s_cbranch_scc1 top */
	0xbf810000,		/* out: s_endpgm */
};

static const uint32_t below_reloaded_bound[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0xde508008, 0x047f0000, /* global_load_dword v4, v[0:1], off offset:8 sc1 */
	0x7d920903,		/* v_cmp_lt_u32 vcc, v3, v4 */
	0xbf87fffa,		/* s_cbranch_vccnz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t logs_each_thousandth_turn[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0x80068106,		/* s_add_u32 s6, s6, 1 */
	0xbf0aff06, 0x000003e8, /* s_cmp_lt_u32 s6, 1000 */
	0xbf850008,		/* s_cbranch_scc1 test */
	0xbe860080,		/* s_mov_b32 s6, 0 */
	0xde508010, 0x067f0000, /* global_load_dword v6, v[0:1], off offset:16 sc1 */
	0x7e0a0281,		/* v_mov_b32 v5, 1 */
	0xdd088008, 0x007f0500, /* global_atomic_add v[0:1], v5, off offset:8 */
	0xdc70800c, 0x007f0500, /* global_store_dword v[0:1], v5, off offset:12 */
	0x7d9a0c80,		/* test: v_cmp_ne_u32 vcc, 0, v6 */
	0xbf870002,		/* s_cbranch_vccnz out */
	0x7d940681,		/* v_cmp_eq_u32 vcc, 1, v3 */
	0xbf86ffee,		/* s_cbranch_vccz top */
	0xbf810000,		/* out: s_endpgm */
};

static const uint32_t far_word[] = {
	0xc0030202, 0x00010000, /* top: s_load_dword s8, s[4:5], 0x10000 glc */
	0xbf068108,		/* s_cmp_eq_u32 s8, 1 */
	0xbf84fffc,		/* s_cbranch_scc0 top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t after_barrier[] = {
	0xbf8a0000, /* s_barrier */
	0xbf810000, /* s_endpgm */
};

TEST(a_conjunction_lists_the_words_that_are_not_yet_set)
{
	const struct replay_result *result = replay(both_words, WAVE_WAITING, 2);

	assert_wait(&result->waits[0], 0, WAIT_EQ, 1);
	assert_wait(&result->waits[1], 2, WAIT_EQ, 2);
	assert_wait(replay(one_then_other, WAVE_WAITING, 1)->waits, 0, WAIT_EQ, 1);
	bench.words[0] = 1;
	assert_wait(replay(both_words, WAVE_WAITING, 1)->waits, 2, WAIT_EQ, 2);
	assert_wait(replay(one_then_other, WAVE_WAITING, 1)->waits, 2, WAIT_EQ, 2);
}

TEST(a_disjunction_lists_every_word)
{
	const struct replay_result *result = replay(either_word, WAVE_WAITING, 2);

	assert_wait(&result->waits[0], 0, WAIT_EQ, 1);
	assert_wait(&result->waits[1], 2, WAIT_LT, 0);
	assert_true(result->waits[1].is_signed);
	assert_int_equal(result->site.pc, CODE);
}

TEST(a_wave_saved_between_two_loads_lists_both_words)
{
	bench.wave.pc = CODE + 8;
	assert_int_equal(replay(tested_in_reverse, WAVE_WAITING, 2)->site.pc, CODE);
}

TEST(ranges_and_other_arithmetic_have_no_operator)
{
	for (bench.words[0] = 0; bench.words[0] <= 12; bench.words[0] += 12) {
		assert_wait(replay(in_range, WAVE_WAITING, 1)->waits, 0, WAIT_INEXACT, 0);
		assert_wait(replay(biased_range, WAVE_WAITING, 1)->waits, 0, WAIT_INEXACT, 0);
		assert_wait(replay(squared, WAVE_WAITING, 1)->waits, 0, WAIT_INEXACT, 0);
	}
}

static void assert_field(const struct wait *wait, uint64_t mask, enum wait_op op, int64_t awaited,
			 bool is_impossible)
{
	assert_wait(wait, 0, op, awaited);
	assert_int_equal(wait->mask, mask);
	assert_int_equal(wait->is_impossible, is_impossible);
}

TEST(a_masked_test_names_its_field)
{
	assert_field(replay(masked, WAVE_WAITING, 1)->waits, 12, WAIT_EQ, 1, false);
	assert_field(replay(scalar_bit, WAVE_WAITING, 1)->waits, 1, WAIT_NE, 0, false);
	bench.wave.sgprs[6] = 0xffff;
	assert_field(replay(top_half_is_s6, WAVE_WAITING, 1)->waits, 0xffff0000, WAIT_EQ, 0xffff,
		     false);
	bench.wave.sgprs[6]++;
	assert_field(replay(top_half_is_s6, WAVE_WAITING, 1)->waits, 0xffff0000, WAIT_EQ, 0x10000,
		     true);
}

TEST(an_offset_moves_to_the_awaited_value)
{
	bench.wave.sgprs[6] = 100;
	assert_field(replay(within_eight_of_s6, WAVE_WAITING, 1)->waits, 0, WAIT_GT, 92, false);
	bench.wave.exec = 0x101;

	const struct wait *waits = replay(plus_lane_reaches_s6, WAVE_WAITING, 2)->waits;

	assert_field(&waits[0], 0, WAIT_GE, 92, false);
	assert_int_equal(waits[0].lanes, 0x100);
	assert_field(&waits[1], 0, WAIT_GE, 100, false);
}

TEST(a_sign_extended_byte_is_exact)
{
	bench.words[0] = 0x77ff;

	const struct wait *wait = replay(widened_byte, WAVE_WAITING, 1)->waits;

	assert_wait(wait, 0, WAIT_LT, -3);
	assert_int_equal(wait->size, 1);
	assert_int_equal(wait->value, -1);
}

TEST(lanes_keep_their_own_awaited_values)
{
	bench.wave.exec = 0xc;

	const struct replay_result *result = replay(own_ticket, WAVE_WAITING, 2);

	assert_wait(&result->waits[0], 0, WAIT_EQ, 2);
	assert_int_equal(result->waits[0].lanes, 0x4);
	assert_wait(&result->waits[1], 0, WAIT_EQ, 3);
	assert_int_equal(result->waits[1].lanes, 0x8);
}

TEST(lanes_whose_words_are_set_are_left_out)
{
	bench.wave.exec = UINT64_MAX;
	for (unsigned lane = 0; lane < MAX_LANES; lane++)
		bench.words[lane] = lane != 37;

	const struct wait *wait = replay(all_lanes_agree, WAVE_WAITING, 1)->waits;

	assert_wait(wait, 37, WAIT_EQ, 1);
	assert_int_equal(wait->lanes, UINT64_C(1) << 37);
}

TEST(the_clock_never_ends_a_wait)
{
	assert_false(replay(with_pause, WAVE_WAITING, 1)->has_deadline);
	assert_true(replay(with_time_left, WAVE_WAITING, 1)->has_deadline);
}

TEST(taking_and_releasing_a_lock_is_no_progress)
{
	const struct wait *wait = replay(under_lock, WAVE_WAITING, 1)->waits;

	assert_wait(wait, 0, WAIT_EQ, 1);
	assert_false(wait->is_lock);
	bench.words[2] = 7;
	wait = replay(under_lock, WAVE_WAITING, 1)->waits;
	assert_wait(wait, 2, WAIT_EQ, 0);
	assert_true(wait->is_lock);
	assert_int_equal(wait->value, 7);
}

TEST(consuming_a_flag_is_not_taking_a_lock)
{
	bench.wave.sgprs[7] = 1;
	assert_false(replay(exchanges_s6, WAVE_WAITING, 1)->waits->is_lock);
	bench.wave.sgprs[6] = bench.words[0] = 1;
	bench.wave.sgprs[7] = 0;
	assert_true(replay(exchanges_s6, WAVE_WAITING, 1)->waits->is_lock);
}

TEST(a_sum_lists_every_word_that_its_load_reads)
{
	const struct replay_result *result = replay(sums_three, WAVE_WAITING, 3);

	for (unsigned word = 0; word < 3; word++)
		assert_wait(&result->waits[word], word, WAIT_INEXACT, 0);
}

TEST(work_is_not_waiting)
{
	replay(works_until_told, WAVE_RUNNING, 0);
	replay(ignores_word, WAVE_RUNNING, 0);
	replay(only_computes, WAVE_RUNNING, 0);
	replay(plain_check_in_bounded_count, WAVE_RUNNING, 0);
	bench.words[0] = 1000000000;
	replay(counts_to_word, WAVE_RUNNING, 0);
}

TEST(a_plain_load_is_a_wait_when_nothing_else_ends_the_loop)
{
	assert_wait(replay(plain_load, WAVE_WAITING, 1)->waits, 0, WAIT_EQ, 1);
	assert_wait(replay(plain_check_in_count, WAVE_WAITING, 1)->waits, 0, WAIT_EQ, 1);
}

TEST(a_reloaded_bound_is_not_awaited)
{
	bench.words[2] = 4;
	assert_wait(replay(below_reloaded_bound, WAVE_WAITING, 1)->waits, 0, WAIT_GE, 4);
}

TEST(a_rare_turn_that_logs_and_reads_an_abort_word_changes_nothing)
{
	for (bench.wave.sgprs[6] = 990; bench.wave.sgprs[6] < 1000; bench.wave.sgprs[6]++) {
		const struct replay_result *result =
			replay(logs_each_thousandth_turn, WAVE_WAITING, 1);

		assert_wait(result->waits, 0, WAIT_EQ, 1);
		assert_null(result->reason);
	}
	bench.wave.pc = CODE + 24; /* in that turn */
	assert_wait(replay(logs_each_thousandth_turn, WAVE_WAITING, 1)->waits, 0, WAIT_EQ, 1);
}

TEST(a_condition_that_holds_is_told_from_a_wait)
{
	bench.words[2] = UINT32_MAX;

	const struct wait *wait = replay(either_word, WAVE_RUNNING, 1)->waits;

	assert_wait(wait, 2, WAIT_LT, 0);
	assert_true(wait_ends_at(wait, wait->value));
}

TEST(missing_memory_is_unknown_and_named)
{
	assert_non_null(strstr(replay(far_word, WAVE_UNKNOWN, 0)->reason, "0x30000 was not saved"));
	bench.wave.pc = 0x9000;
	assert_non_null(strstr(replay(far_word, WAVE_UNKNOWN, 0)->reason, "code at 0x9000"));
}

TEST(a_barrier_is_known_by_its_pc_or_its_bit)
{
	replay(after_barrier, WAVE_BARRIER, 0);
	bench.wave.pc += 4;
	replay(after_barrier, WAVE_RUNNING, 0);
	amdgpu_wave(&bench.wave)->in_barrier_bit = true;
	assert_int_equal(replay(after_barrier, WAVE_BARRIER, 0)->site.pc, CODE);
}

TEST(stopped_waves_and_other_families_are_not_replayed)
{
	static const struct gpu_vendor without_stepper;

	bench.device = (struct gpu_device){ .vendor = &without_stepper, .target = "gpu9000" };
	assert_non_null(strstr(replay(masked, WAVE_UNKNOWN, 0)->reason, "gpu9000"));
	bench.wave.stop = WAVE_PAGE_FAULT;
	replay(masked, WAVE_STOPPED, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_conjunction_lists_the_words_that_are_not_yet_set),
		CASE(a_disjunction_lists_every_word),
		CASE(a_wave_saved_between_two_loads_lists_both_words),
		CASE(ranges_and_other_arithmetic_have_no_operator),
		CASE(a_masked_test_names_its_field),
		CASE(an_offset_moves_to_the_awaited_value),
		CASE(a_sign_extended_byte_is_exact),
		CASE(lanes_keep_their_own_awaited_values),
		CASE(lanes_whose_words_are_set_are_left_out),
		CASE(the_clock_never_ends_a_wait),
		CASE(taking_and_releasing_a_lock_is_no_progress),
		CASE(consuming_a_flag_is_not_taking_a_lock),
		CASE(a_sum_lists_every_word_that_its_load_reads),
		CASE(work_is_not_waiting),
		CASE(a_plain_load_is_a_wait_when_nothing_else_ends_the_loop),
		CASE(a_reloaded_bound_is_not_awaited),
		CASE(a_rare_turn_that_logs_and_reads_an_abort_word_changes_nothing),
		CASE(a_condition_that_holds_is_told_from_a_wait),
		CASE(missing_memory_is_unknown_and_named),
		CASE(a_barrier_is_known_by_its_pc_or_its_bit),
		CASE(stopped_waves_and_other_families_are_not_replayed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
