/* Polling loops that count, delay or pass barriers. Some are waits, some are work, and of some a
 * snapshot cannot tell. Each count is in s6, and runs up to s7. */
#include <string.h>

#include "tests/support/replay_bench.h"

enum { FAR_OFF = 1000000000, DELAY_OFFSET = 20 };

/* clang-format off */
#define POLL \
	0xde508000, 0x037f0000, /* global_load_dword v3, v[0:1], off sc1 */ \
	0x7d940681 /* v_cmp_eq_u32 vcc, 1, v3 */
#define DELAY \
	0xb00800c8, /* s_movk_i32 s8, 200 */ \
	0x80090809, /* delay: s_add_u32 s9, s9, s8 */ \
	0x80888108, /* s_sub_u32 s8, s8, 1 */ \
	0xbf078008, /* s_cmp_lg_u32 s8, 0 */ \
	0xbf85fffc /* s_cbranch_scc1 delay */
#define COUNT \
	0x80068106, /* s_add_u32 s6, s6, 1 */ \
	0xbf0a0706 /* s_cmp_lt_u32 s6, s7 */
/* clang-format on */

static const uint32_t with_count[] = {
	POLL,	    /* top */
	0xbf870003, /* s_cbranch_vccnz out */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff9, /* s_cbranch_scc1 top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t with_count_to_trap[] = {
	POLL,	    /* top */
	0xbf870004, /* s_cbranch_vccnz out */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff9, /* s_cbranch_scc1 top */
	0xbf920002, /* s_trap 2 */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t with_two_counts[] = {
	POLL,	    /* top */
	0xbf870006, /* s_cbranch_vccnz out */
	0xbf0a0806, /* s_cmp_lt_u32 s6, s8 */
	0xbf840004, /* s_cbranch_scc0 out */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff7, /* s_cbranch_scc1 top */
	0xbf920002, /* s_trap 2 */
	0xbf810000, /* out: s_endpgm */
};

/* clang-format off */
#define SET_AND_CLEAR \
	0xdc708008, 0x007f0000, /* global_store_dword v[0:1], v0, off offset:8 */ \
	0xdc708008, 0x007f0100 /* global_store_dword v[0:1], v1, off offset:8 */
/* clang-format on */

static const uint32_t undoes_many_writes[] = {
	POLL,	       /* top */
	0xbf87000f,    /* s_cbranch_vccnz out */
	SET_AND_CLEAR, /* as a lock is taken and released */
	SET_AND_CLEAR, /* again */
	SET_AND_CLEAR, /* and again */
	COUNT,	       /* ++s6 < s7 */
	0xbf85ffed,    /* s_cbranch_scc1 top */
	0xbf920002,    /* out: s_trap 2 */
};

static const uint32_t with_back_off[] = {
	POLL,	    /* top */
	0xbf870005, /* s_cbranch_vccnz out */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff9, /* s_cbranch_scc1 top */
	0xbf8e0001, /* s_sleep 1 */
	0xbf82fff7, /* s_branch top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t with_outer_count[] = {
	POLL,	    /* top */
	0xbf870007, /* s_cbranch_vccnz out */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff9, /* s_cbranch_scc1 top */
	0xbe860080, /* s_mov_b32 s6, 0 */
	0x80088108, /* s_add_u32 s8, s8, 1 */
	0xbf0a0708, /* s_cmp_lt_u32 s8, s7 */
	0xbf85fff5, /* s_cbranch_scc1 top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t stores_now_and_then[] = {
	POLL,			/* top */
	0xbf870007,		/* s_cbranch_vccnz out */
	COUNT,			/* ++s6 < s7 */
	0xbf85fff9,		/* s_cbranch_scc1 top */
	0x7e080206,		/* v_mov_b32 v4, s6 */
	0xdc708008, 0x007f0400, /* global_store_dword v[0:1], v4, off offset:8 */
	0xbf82fff5,		/* s_branch top */
	0xbf810000,		/* out: s_endpgm */
};

static const uint32_t with_delay[] = {
	POLL,	    /* top */
	0xbf870006, /* s_cbranch_vccnz out */
	DELAY,	    /* 200 turns */
	0xbf82fff6, /* s_branch top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t with_delay_and_count[] = {
	POLL,	    /* top */
	0xbf870008, /* s_cbranch_vccnz out */
	DELAY,	    /* 200 turns */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff4, /* s_cbranch_scc1 top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t tests_what_it_computed[] = {
	POLL,	    /* top */
	0xbf870007, /* s_cbranch_vccnz out */
	DELAY,	    /* 200 turns */
	0xbf078509, /* s_cmp_lg_u32 s9, 5 */
	0xbf85fff5, /* s_cbranch_scc1 top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t computes_then_waits[] = {
	DELAY,	    /* 200 turns */
	POLL,	    /* top */
	0xbf870001, /* s_cbranch_vccnz out */
	0xbf82fffb, /* s_branch top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t with_barrier[] = {
	POLL,	    /* top */
	0xbf870002, /* s_cbranch_vccnz out */
	0xbf8a0000, /* s_barrier */
	0xbf82fffa, /* s_branch top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t with_barrier_and_count[] = {
	POLL,	    /* top */
	0xbf870004, /* s_cbranch_vccnz out */
	0xbf8a0000, /* s_barrier */
	COUNT,	    /* ++s6 < s7 */
	0xbf85fff8, /* s_cbranch_scc1 top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t barrier_then_wait[] = {
	0xbf800000, /* s_nop 0 */
	0xbf8a0000, /* s_barrier */
	POLL,	    /* top */
	0xbf870001, /* s_cbranch_vccnz out */
	0xbf82fffb, /* s_branch top */
	0xbf810000, /* out: s_endpgm */
};

static const uint32_t relays_through_lds[] = {
	0xde508000, 0x037f0000, /* top: global_load_dword v3, v[0:1], off sc1 */
	0xd81a0000, 0x00000301, /* ds_write_b32 v1, v3 */
	0xbf8a0000,		/* s_barrier */
	0xd86c0000, 0x04000001, /* ds_read_b32 v4, v1 */
	0x7d940881,		/* v_cmp_eq_u32 vcc, 1, v4 */
	0xbf86fff7,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static const uint32_t follows_lds[] = {
	0xd86c0000, 0x04000001, /* top: ds_read_b32 v4, v1 */
	0xbf8a0000,		/* s_barrier */
	0x7d940881,		/* v_cmp_eq_u32 vcc, 1, v4 */
	0xbf86fffb,		/* s_cbranch_vccz top */
	0xbf810000,		/* s_endpgm */
};

static void assert_reason(const struct replay_result *result, const char *words)
{
	assert_non_null(result->reason);
	assert_non_null(strstr(result->reason, words));
}

TEST(a_count_that_ends_the_loop_puts_the_wait_in_doubt)
{
	bench.wave.sgprs[7] = FAR_OFF;
	assert_reason(replay(with_count, WAVE_WAITING, 1), "ends on a count");
	assert_reason(replay(with_outer_count, WAVE_WAITING, 1), "ends on a count");
	assert_reason(replay(stores_now_and_then, WAVE_WAITING, 1), "ends on a count");
}

TEST(so_does_one_that_has_nearly_run_out)
{
	for (uint32_t left = 4; left <= 12; left++) {
		bench.wave.sgprs[7] = left;
		assert_reason(replay(with_count, WAVE_WAITING, 1), "ends on a count");
		assert_reason(replay(stores_now_and_then, WAVE_WAITING, 1), "ends on a count");
		assert_null(replay(with_count_to_trap, WAVE_WAITING, 1)->reason);
		assert_null(replay(with_back_off, WAVE_WAITING, 1)->reason);
		replay(with_barrier_and_count, WAVE_RUNNING, 0);
	}
}

TEST(a_wave_that_is_about_to_trap_does_not_speak_for_the_others)
{
	bench.wave.sgprs[7] = 5;
	bench.wave.sgprs[8] = FAR_OFF;
	assert_null(replay(with_two_counts, WAVE_WAITING, 1)->reason);
	bench.wave.sgprs[7] = FAR_OFF;
	assert_reason(replay_wave(bench.replayer, &bench.wave), "ends on a count");
}

TEST(a_count_that_traps_or_backs_off_does_not)
{
	bench.wave.sgprs[7] = FAR_OFF;
	assert_null(replay(with_count_to_trap, WAVE_WAITING, 1)->reason);
	assert_null(replay(with_back_off, WAVE_WAITING, 1)->reason);
	assert_null(replay(undoes_many_writes, WAVE_WAITING, 1)->reason);
}

TEST(a_busy_delay_is_part_of_the_wait_however_much_of_it_is_left)
{
	for (uint32_t left = 1; left <= 200; left++) {
		bench.wave.pc = CODE + DELAY_OFFSET;
		bench.wave.sgprs[8] = left;

		const struct replay_result *result = replay(with_delay, WAVE_WAITING, 1);

		assert_wait(result->waits, 0, WAIT_EQ, 1);
		assert_int_equal(result->site.pc, CODE);
		assert_null(result->reason);
		assert_false(result->has_deadline);
	}
}

TEST(a_long_inner_loop_that_matters_is_work)
{
	bench.wave.sgprs[7] = FAR_OFF;
	replay(with_delay_and_count, WAVE_RUNNING, 0);
	replay(tests_what_it_computed, WAVE_RUNNING, 0);
	replay(computes_then_waits, WAVE_RUNNING, 0);
}

TEST(a_poll_between_barriers_is_a_wait_in_doubt)
{
	assert_reason(replay(with_barrier, WAVE_WAITING, 1), "workgroup barrier");
	assert_wait(replay(relays_through_lds, WAVE_WAITING, 1)->waits, 0, WAIT_EQ, 1);
	assert_reason(replay(follows_lds, WAVE_UNKNOWN, 0), "another wave");
}

TEST(other_code_past_a_barrier_is_no_wait)
{
	bench.wave.sgprs[7] = FAR_OFF;
	replay(with_barrier_and_count, WAVE_RUNNING, 0);
	replay(barrier_then_wait, WAVE_RUNNING, 0);
	bench.words[0] = 2;
	replay(relays_through_lds, WAVE_RUNNING, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_count_that_ends_the_loop_puts_the_wait_in_doubt),
		CASE(so_does_one_that_has_nearly_run_out),
		CASE(a_wave_that_is_about_to_trap_does_not_speak_for_the_others),
		CASE(a_count_that_traps_or_backs_off_does_not),
		CASE(a_busy_delay_is_part_of_the_wait_however_much_of_it_is_left),
		CASE(a_long_inner_loop_that_matters_is_work),
		CASE(a_poll_between_barriers_is_a_wait_in_doubt),
		CASE(other_code_past_a_barrier_is_no_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
