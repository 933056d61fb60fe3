/* What results depend on, and what the stepper does with unknown values. */
#include "tests/support/test_machine.h"

enum { FROM_A = TAINT_A | TAINT_COMPUTED, FROM_UNKNOWN = TAINT_UNKNOWN | TAINT_COMPUTED };

static void assert_pair_taints(const struct test_machine *wave, unsigned number, taint_t low,
			       taint_t high)
{
	assert_int_equal(wave->machine.sreg_taints[number], low);
	assert_int_equal(wave->machine.sreg_taints[number + 1], high);
}

WAVE_TEST(moves_keep_taints_and_arithmetic_marks_them)
{
	test_set_vector(wave, 1, 0, 1, TAINT_A);
	test_run(wave, ASM("v_accvgpr_write_b32 a0, v1", 0x18000101d3d94000));
	test_run(wave, ASM("v_accvgpr_read_b32 v2, a0", 0x18000100d3d84002));
	test_run(wave, ASM("v_readlane_b32 s4, v2, 9", 0x11302d2890004));
	test_run(wave, ASM("s_mov_b64 s[6:7], s[4:5]", 0xbe860104));
	test_run(wave, ASM("v_writelane_b32 v3, s6, 2", 0x10406d28a0003));
	assert_pair_taints(wave, 6, TAINT_A, 0);
	test_run(wave, ASM("v_lshrrev_b64 v[4:5], 32, v[2:3]", 0x204a0d2900004));
	assert_lane(wave, 4, 2, 9, TAINT_A);
	assert_lane(wave, 5, 2, 0, 0);
	test_run(wave, ASM("v_add_u32 v4, 1, v4", 0x68080881));
	assert_lane(wave, 4, 2, 10, FROM_A);
	assert_lane(wave, 4, 3, 1, 0);
}

WAVE_TEST(selects_take_the_chosen_input_and_the_condition)
{
	test_set_vector(wave, 1, 1, 0, TAINT_UNKNOWN);
	test_set_vector(wave, 2, 2, 0, TAINT_A);
	test_set_pair(wave, SREG_VCC, UINT64_MAX - 1);
	wave->machine.sreg_taints[SREG_VCC + 1] = TAINT_B;
	test_run(wave, ASM("v_cndmask_b32 v0, v1, v2, vcc", 0x00000501));
	assert_lane(wave, 0, 0, 1, TAINT_UNKNOWN);
	assert_lane(wave, 0, 1, 2, TAINT_A);
	assert_lane(wave, 0, 32, 2, FROM_A | TAINT_B);

	test_run(wave, ASM("s_cselect_b64 s[4:5], 0, vcc", 0x85846a80));
	assert_pair_taints(wave, 4, 0, TAINT_B);
	wave->machine.sregs[SREG_SCC] = true;
	wave->machine.sreg_taints[SREG_SCC] = TAINT_A;
	test_run(wave, ASM("s_cselect_b64 s[4:5], 0, vcc", 0x85846a80));
	assert_pair_taints(wave, 4, FROM_A, FROM_A);
}

WAVE_TEST(inputs_that_cannot_matter_do_not_taint)
{
	wave->machine.sreg_taints[8] = wave->machine.sreg_taints[9] = TAINT_UNKNOWN;
	test_set_pair(wave, 10, UINT32_MAX);
	test_run(wave, ASM("s_and_b64 s[4:5], s[8:9], s[10:11]", 0x86840a08));
	assert_pair_taints(wave, 4, FROM_UNKNOWN, 0);
	test_run(wave, ASM("s_or_b64 s[4:5], s[8:9], s[10:11]", 0x87840a08));
	assert_pair_taints(wave, 4, 0, FROM_UNKNOWN);
	assert_true(wave->machine.sregs[SREG_SCC] && !wave->machine.sreg_taints[SREG_SCC]);

	test_set_vector(wave, 1, 0, 1, TAINT_A);
	test_run(wave, ASM("v_and_b32 v0, s8, v1", 0x26000208));
	assert_lane(wave, 0, 0, 0, FROM_A);
	assert_lane(wave, 0, 1, 0, FROM_A | TAINT_UNKNOWN);

	test_set_vector(wave, 3, 0, 0, TAINT_UNKNOWN);
	test_run(wave, ASM("v_mad_u64_u32 v[4:5], vcc, v1, 3, v[2:3]", 0x4090701d1e86a04));
	assert_lane(wave, 4, 2, 6, FROM_A);
	assert_lane(wave, 5, 2, 0, FROM_A | TAINT_UNKNOWN);
}

WAVE_TEST(exec_taints_branches_but_not_data)
{
	test_set_vector(wave, 1, 0, 0, TAINT_UNKNOWN);
	test_vector(wave, 1)->taints[33] = TAINT_A;
	test_vector(wave, 1)->taints[35] = 0;
	test_set_pair(wave, SREG_EXEC, UINT64_C(0xa) << 32);
	wave->machine.sreg_taints[SREG_EXEC + 1] = TAINT_B;
	test_run(wave, ASM("v_cmp_eq_u32 vcc, 0, v1", 0x7d940280));
	assert_int_equal(test_get_pair(wave, SREG_VCC), UINT64_C(0xa) << 32);
	assert_pair_taints(wave, SREG_VCC, 0, FROM_A);
	test_run(wave, ASM("v_mov_b32 v1, 5", 0x7e020285));
	assert_lane(wave, 1, 33, 5, 0);
	assert_lane(wave, 1, 34, 0, TAINT_UNKNOWN);

	wave->machine.pc = 0x1000;
	assert_int_equal(test_step(wave, ASM("s_cbranch_execnz -3", 0xbf89fffd)), STEP_BRANCH);
	assert_int_equal(wave->machine.branch_taint, TAINT_B | TAINT_COMPUTED);
	assert_int_equal(wave->machine.pc, 0xff8);
	assert_int_equal(wave->machine.other_way, 0x1004);
	assert_int_equal(test_step(wave, ASM("s_cbranch_vccz 1", 0xbf860001)), STEP_BRANCH);
	assert_int_equal(wave->machine.branch_taint, FROM_A);
	assert_int_equal(wave->machine.other_way, 0x1000);
}

WAVE_TEST(unknown_exec_stops_only_branches_and_writes)
{
	test_set_pair(wave, SREG_EXEC, 0);
	wave->machine.sreg_taints[SREG_EXEC] = TAINT_UNKNOWN;
	test_run(wave, ASM("v_writelane_b32 v5, 7, 3", 0x10687d28a0005));
	assert_lane(wave, 5, 3, 7, 0);
	test_run(wave, ASM("global_load_dwordx2 v[0:1], v[2:3], off", 0x7f0002dc548000));
	assert_lane(wave, 1, 9, 0, FROM_UNKNOWN);
	assert_int_equal(test_step(wave, ASM("ds_write_b32 v2, v3", 0x302d81a0000)),
			 STEP_UNKNOWN_INPUT);
	assert_int_equal(test_step(wave, ASM("s_cbranch_execz 1", 0xbf880001)), STEP_UNKNOWN_INPUT);
	assert_int_equal(wave->access_count, 0);
}

WAVE_TEST(results_that_are_not_computed_are_unknown_and_no_wider)
{
	test_set_pair(wave, SREG_EXEC, 2);
	test_set_vector(wave, 9, 0, 0, TAINT_A);
	test_run(wave,
		 ASM("v_div_scale_f64 v[0:1], s[4:5], v[8:9], v[8:9], 1.0", 0x3ca1108d1e10400));
	assert_lane(wave, 1, 1, 0, FROM_UNKNOWN | TAINT_A);
	assert_lane(wave, 1, 0, 0, 0);
	assert_lane(wave, 2, 1, 0, 0);
	assert_pair_taints(wave, 4, FROM_UNKNOWN | TAINT_A, 0);
	test_run(wave, ASM("v_mul_f32_e64 v2, 1.0, 1.0 mul:2", 0x801e4f2d1050002));
	assert_lane(wave, 2, 1, 0, FROM_UNKNOWN);
	test_run(wave,
		 ASM("v_mfma_f32_16x16x16_f16 a[0:3], v[4:5], v[6:7], a[0:3]", 0x4020d04d3cd8000));
	assert_lane(wave, FIRST_AGPR + 3, 60, 0, FROM_UNKNOWN);
	assert_lane(wave, FIRST_AGPR + 4, 1, 0, 0);
	assert_int_equal(test_step(wave, ASM("s_setpc_b64 s[4:5]", 0xbe801d04)),
			 STEP_UNKNOWN_INPUT);
	assert_int_equal(test_step(wave, ASM("flat_load_dword v0, v[0:1]", 0xdc500000)),
			 STEP_UNKNOWN_INPUT);
}

WAVE_TEST(hardware_state_is_a_clock_or_unknown)
{
	test_run(wave, ASM("s_memrealtime s[4:5]", 0xc0940100));
	assert_int_equal(test_get_pair(wave, 4), wave->bus.clock(&wave->bus));
	assert_pair_taints(wave, 4, TAINT_CLOCK, TAINT_CLOCK);
	test_run(wave, ASM("s_getreg_b32 s4, hwreg(HW_REG_HW_ID)", 0xb884f804));
	assert_pair_taints(wave, 4, TAINT_UNKNOWN, TAINT_CLOCK);
}

static struct comparison seen;

static void invert_comparison(__attribute__((unused)) struct bus *bus,
			      __attribute__((unused)) const struct machine *machine,
			      struct comparison *comparison)
{
	seen = *comparison;
	comparison->result = ~comparison->result;
	comparison->taint = TAINT_B;
}

WAVE_TEST(the_bus_sees_and_steers_tainted_comparisons)
{
	wave->bus.compared = invert_comparison;
	test_run(wave, ASM("v_cmp_eq_u32 vcc, v0, v0", 0x7d940100));
	assert_int_equal(test_get_pair(wave, SREG_VCC), UINT64_MAX);

	test_set_pair(wave, SREG_EXEC, 0xff);
	test_set_vector(wave, 0, 0, 1, TAINT_A);
	test_run(wave, ASM("v_cmpx_ge_i64 vcc, 2, v[0:1]", 0x7dec0082));
	assert_true(seen.size == 8 && seen.is_signed && !seen.is_float && !seen.scalar);
	assert_true(seen.lanes == 0xff && seen.result == 7 && seen.taint == FROM_A);
	assert_int_equal(seen.relation, ORDER_GREATER | ORDER_EQUAL);
	assert_ptr_equal(seen.operands[1].words[0], test_vector(wave, 0));
	assert_int_equal(test_get_pair(wave, SREG_EXEC), 0xf8);
	assert_pair_taints(wave, SREG_EXEC, TAINT_B, 0);

	test_run(wave, ASM("s_cmp_lg_u32 exec_lo, 0", 0xbf07807e));
	assert_true(seen.scalar && seen.size == 4 && seen.lanes == 1 && seen.result == 1);
	assert_true(!wave->machine.sregs[SREG_SCC] &&
		    wave->machine.sreg_taints[SREG_SCC] == TAINT_B);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moves_keep_taints_and_arithmetic_marks_them),
		cmocka_unit_test(selects_take_the_chosen_input_and_the_condition),
		cmocka_unit_test(inputs_that_cannot_matter_do_not_taint),
		cmocka_unit_test(exec_taints_branches_but_not_data),
		cmocka_unit_test(unknown_exec_stops_only_branches_and_writes),
		cmocka_unit_test(results_that_are_not_computed_are_unknown_and_no_wider),
		cmocka_unit_test(hardware_state_is_a_clock_or_unknown),
		cmocka_unit_test(the_bus_sees_and_steers_tainted_comparisons),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
