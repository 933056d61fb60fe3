/* Instructions of gfx10 and later that the compiled functions do not reach. */
#include "schema/base/bits.h"
#include "tests/support/test_machine.h"

static uint32_t *sreg(struct test_machine *wave, unsigned number)
{
	return &wave->machine.sregs[number];
}

WAVE_TEST_ON(values_cross_lanes, ISA_GFX12, 64)
{
	test_set_vector(wave, 0, 100, 1, TAINT_A);
	test_set_vector(wave, 2, 3, 0, 0);
	test_set_pair(wave, SREG_EXEC, ~(UINT64_C(1) << 15));
	test_run(wave, ASM("v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,0]", 0x053977007e0202e9));
	assert_lane(wave, 1, 9, 114, TAINT_A);
	assert_lane(wave, 1, 8, 0, 0);
	test_run(wave, ASM("v_mov_b32_dpp v1, v0 dpp8:[7,6,5,4,3,2,1,0] fi:1", 0x053977007e0202ea));
	assert_lane(wave, 1, 8, 115, TAINT_A);
	test_run(wave, ASM("v_mov_b32_dpp v1, v0 row_xmask:5", 0xff0165007e0202fa));
	assert_lane(wave, 1, 33, 136, TAINT_A);
	test_set_pair(wave, 4, 0x0123456789abcdef);
	test_run(wave, ASM("v_permlane16_b32 v1, v0, s4, s5", 0x00140900d65b0001));
	assert_lane(wave, 1, 17, 130, TAINT_A);
	assert_lane(wave, 1, 26, 121, TAINT_A);
	test_run(wave, ASM("v_permlanex16_var_b32 v1, v0, v2", 0x02020500d7100001));
	assert_lane(wave, 1, 40, 151, TAINT_A);
	test_run(wave, ASM("v_permlane64_b32 v1, v0", 0x7e02cf00));
	assert_lane(wave, 1, 2, 134, TAINT_A);
}

TEST(only_gfx10_and_gfx11_permute_within_half_a_wave)
{
	for (enum gpu_isa isa = ISA_GFX10; isa <= ISA_GFX12; isa++) {
		AUTO_FREE struct test_machine *wave = test_machine_create(isa, 64);

		test_set_vector(wave, 0, 100, 1, 0);
		test_set_vector(wave, 2, 4 * 5, 0, 0);
		test_run(wave, ASM("ds_bpermute_b32 v1, v2, v0", 0x01000002dacc0000));
		assert_lane(wave, 1, 40, isa == ISA_GFX12 ? 105 : 137, 0);
	}
}

WAVE_TEST_ON(halves_of_registers_are_named, ISA_GFX11, 32)
{
	test_set_vector(wave, 0, 0x11112222, 0, 0);
	test_set_vector(wave, 1, 0x33334444, 0, 0);
	test_run(wave, ASM("v_swap_b16 v1.h, v0.l", 0x7f02cd00));
	assert_lane(wave, 0, 31, 0x11113333, 0);
	assert_lane(wave, 1, 31, 0x22224444, 0);
	test_run(wave, ASM("v_add_nc_u16 v1.h, v0.h, v1.l", 0x02020300d7034801));
	assert_lane(wave, 1, 31, 0x55554444, 0);
}

WAVE_TEST_ON(wave32_leaves_the_high_words_of_masks_alone, ISA_GFX11, 32)
{
	test_set_vector(wave, 0, 0, 1, 0);
	test_set_pair(wave, SREG_VCC, UINT64_C(7) << 32);
	*sreg(wave, SREG_EXEC + 1) = 9;
	test_run(wave, ASM("v_cmpx_gt_u32 4, v0", 0x7d980084));
	*sreg(wave, 5) = 6;
	test_run(wave, ASM("s_and_saveexec_b32 s4, s5", 0xbe842005));
	assert_int_equal(test_get_pair(wave, 4), UINT64_C(6) << 32 | 15);
	assert_int_equal(test_get_pair(wave, SREG_EXEC), UINT64_C(9) << 32 | 6);
	assert_int_equal(test_get_pair(wave, SREG_VCC), UINT64_C(7) << 32);
	wave->machine.pc = 0;
	assert_int_equal(test_step(wave, ASM("s_cbranch_vccz 4", 0xbfa30004)), STEP_BRANCH);
	assert_int_equal(wave->machine.pc, 20);
}

WAVE_TEST_ON(the_null_register_drops_a_result_but_not_scc, ISA_GFX11, 32)
{
	test_set_pair(wave, 4, UINT64_C(1) << 40);
	test_set_pair(wave, 6, UINT64_C(3) << 40);
	test_run(wave, ASM("s_and_b64 null, s[4:5], s[6:7]", 0x8bfc0604));
	assert_int_equal(*sreg(wave, SREG_SCC), 1);
	assert_int_equal(test_get_pair(wave, SREG_M0), 0);
}

WAVE_TEST_ON(dual_issue_reads_before_it_writes, ISA_GFX11, 32)
{
	test_set_vector(wave, 0, 10, 1, TAINT_A);
	test_set_vector(wave, 1, 20, 1, TAINT_B);
	test_run(wave, ASM("v_mov_b32 v0, v1 :: v_mov_b32 v1, v0", 0x00000100ca100101));
	assert_lane(wave, 0, 3, 23, TAINT_B);
	assert_lane(wave, 1, 3, 13, TAINT_A);
}

WAVE_TEST_ON(clocks_and_barriers, ISA_GFX12, 32)
{
	const taint_t *taints = wave->machine.sreg_taints;

	test_run(wave, ASM("s_sendmsg_rtn_b64 s[4:5], sendmsg(MSG_RTN_GET_REALTIME)", 0xbe844d83));
	assert_true(test_get_pair(wave, 4) == 0x123456789 && taints[5] == TAINT_CLOCK);
	test_run(wave, ASM("s_getreg_b32 s4, hwreg(HW_REG_SHADER_CYCLES_HI)", 0xb884f81e));
	assert_true(*sreg(wave, 4) == 1 && taints[4] == TAINT_CLOCK);
	test_run(wave, ASM("s_sendmsg_rtn_b32 s4, sendmsg(MSG_RTN_GET_DOORBELL)", 0xbe844c80));
	assert_true(taints[4] & TAINT_UNKNOWN);
	test_run(wave, ASM("s_barrier_signal -1", 0xbe804ec1));
	assert_int_equal(taints[SREG_SCC], 0);
	test_run(wave, ASM("s_barrier_signal_isfirst -1", 0xbe804fc1));
	assert_true(taints[SREG_SCC] & TAINT_UNKNOWN);
	assert_int_equal(test_step(wave, ASM("s_barrier_wait -1", 0xbf94ffff)), STEP_BARRIER);
}

WAVE_TEST_ON(banks_are_set_in_two_ways, ISA_GFX1250, 32)
{
	test_set_vector(wave, 0, 1, 0, 0);
	test_set_vector(wave, 256, 2, 0, 0);
	test_run(wave, ASM("s_set_vgpr_msb 0xc1", 0xbf8600c1));
	test_run(wave, ASM("v_mov_b32 v769, v256", 0x7e020300));
	assert_lane(wave, 769, 0, 2, 0);
	test_run(wave,
		 ASM("s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 0x1001", 0x1001b9800641));
	test_run(wave, ASM("v_mov_b32 v257, v0", 0x7e020300));
	assert_lane(wave, 257, 0, 1, 0);
	assert_lane(wave, 1, 0, 0, 0);
	wave->machine.pc = 0;
	test_run(wave, ASM("s_add_pc_i64 0x12345678", 0x12345678be804bff));
	assert_int_equal(wave->machine.pc, 8 + 0x12345678);
}

WAVE_TEST_ON(another_lanes_private_memory_is_not_guessed, ISA_GFX1250, 32)
{
	const struct test_code load = LONG_ASM("flat_load_b32 v1, v[2:3]", 0x00000001ec05007c, 2);

	test_run(wave, ASM("s_mov_b64 s[4:5], src_flat_scratch_base_lo", 0xbe8401e6));
	wave->memory[TEST_SCRATCH_OFFSET + (2 * 32 + 3) * 4] = 77;
	test_set_vector(wave, 2, *sreg(wave, 4) + 8, 0, 0);
	test_set_vector(wave, 3, *sreg(wave, 5), 1 << 20, 0);
	test_run(wave, load);
	assert_lane(wave, 1, 3, 77, 0);
	test_set_vector(wave, 3, *sreg(wave, 5), 0, 0);
	assert_int_equal(test_step(wave, load), STEP_UNSUPPORTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_cross_lanes),
		cmocka_unit_test(only_gfx10_and_gfx11_permute_within_half_a_wave),
		cmocka_unit_test(halves_of_registers_are_named),
		cmocka_unit_test(wave32_leaves_the_high_words_of_masks_alone),
		cmocka_unit_test(the_null_register_drops_a_result_but_not_scc),
		cmocka_unit_test(dual_issue_reads_before_it_writes),
		cmocka_unit_test(clocks_and_barriers),
		cmocka_unit_test(banks_are_set_in_two_ways),
		cmocka_unit_test(another_lanes_private_memory_is_not_guessed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
