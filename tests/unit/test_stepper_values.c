/* Results that compiled test functions do not reach. */
#include "tests/support/test_machine.h"

enum { OLD = 0x55556666, KEPT = 2 };

/* The sources are s[8:9] and s[10:11], and s[4:5] holds OLD before. */
static const struct {
	struct test_code code;
	uint64_t a, b, result;
	unsigned scc;
} scalar_cases[] = {
	{ { "s_add_i32 s4, s8, s10", 0x81040a08 }, 0x7fffffff, 1, 0x80000000, 1 },
	{ { "s_add_i32 s4, s8, s10", 0x81040a08 }, 0xffffffff, 1, 0, 0 },
	{ { "s_sub_i32 s4, s8, s10", 0x81840a08 }, 0x80000000, 1, 0x7fffffff, 1 },
	{ { "s_min_i32 s4, s8, s10", 0x83040a08 }, 0xffffffff, 1, 0xffffffff, 1 },
	{ { "s_max_u32 s4, s8, s10", 0x84840a08 }, 1, 2, 2, 0 },
	{ { "s_absdiff_i32 s4, s8, s10", 0x95040a08 }, 2, 5, 3, 1 },
	{ { "s_lshl1_add_u32 s4, s8, s10", 0x97040a08 }, 3, 1, 7, 0 },
	{ { "s_lshl3_add_u32 s4, s8, s10", 0x98040a08 }, 0x20000001, 1, 9, 1 },
	{ { "s_lshl4_add_u32 s4, s8, s10", 0x98840a08 }, 3, 1, 0x31, 0 },
	{ { "s_nand_b64 s[4:5], s[8:9], s[10:11]", 0x8b840a08 }, UINT64_MAX, UINT64_MAX, 0, 0 },
	{ { "s_bfm_b64 s[4:5], s8, s10", 0x91840a08 }, 8, 28, 0xff0000000, KEPT },
	{ { "s_bfe_u64 s[4:5], s[8:9], s10", 0x93840a08 }, 0xabc0000000, 0x8001c, 0xbc, 1 },
	{ { "s_bfe_i64 s[4:5], s[8:9], s10", 0x94040a08 },
	  0xabc0000000,
	  0x8001c,
	  (uint64_t)-0x44,
	  1 },
	{ { "s_bfe_i32 s4, s8, s10", 0x93040a08 }, 0xff, 4, 0, 0 },
	{ { "s_pack_hh_b32_b16 s4, s8, s10", 0x9a040a08 },
	  0x11112222,
	  0x33334444,
	  0x33331111,
	  KEPT },
	{ { "s_pack_lh_b32_b16 s4, s8, s10", 0x99840a08 },
	  0x11112222,
	  0x33334444,
	  0x33332222,
	  KEPT },
	{ { "s_mov_b64 s[4:5], 0x80000000", 0x80000000be8401ff }, 0, 0, 0x80000000, KEPT },
	{ { "s_mov_b64 s[4:5], -2.0", 0xbe8401f5 }, 0, 0, 0xc000000000000000, KEPT },
	{ { "s_mov_b64 s[4:5], src_private_base", 0xbe8401ed }, 0, 0, TEST_PRIVATE_APERTURE, KEPT },
	{ { "s_mov_b64 s[4:5], src_shared_limit", 0xbe8401ec },
	  0,
	  0,
	  TEST_LDS_APERTURE + UINT32_MAX,
	  KEPT },
	{ { "s_getreg_b32 s4, hwreg(15, 0, 16)", 0xb884780f },
	  0,
	  0,
	  TEST_PRIVATE_APERTURE >> 48,
	  KEPT },
	{ { "s_getreg_b32 s4, hwreg(15, 16, 16)", 0xb8847c0f },
	  0,
	  0,
	  TEST_LDS_APERTURE >> 48,
	  KEPT },
	{ { "s_cmov_b32 s4, s8", 0xbe840208 }, OLD, 0, OLD, KEPT },
	{ { "s_mulk_i32 s4, -1", 0xb784ffff }, 0, 0, (uint32_t)-OLD, KEPT },
	{ { "s_wqm_b64 s[4:5], s[8:9]", 0xbe840708 }, 0x800000021, 0, 0xf000000ff, 1 },
	{ { "s_quadmask_b64 s[4:5], s[8:9]", 0xbe842908 }, 0x800000021, 0, 0x103, 1 },
	{ { "s_bitreplicate_b64_b32 s[4:5], s8", 0xbe843708 },
	  0x80000005,
	  0,
	  0xc000000000000033,
	  KEPT },
	{ { "s_brev_b32 s4, s8", 0xbe840808 }, 0x13, 0, 0xc8000000, KEPT },
	{ { "s_brev_b64 s[4:5], s[8:9]", 0xbe840908 }, 0x13, 0, 0xc800000000000000, KEPT },
	{ { "s_bcnt0_i32_b32 s4, s8", 0xbe840a08 }, 7, 0, 29, 1 },
	{ { "s_bcnt0_i32_b64 s4, s[8:9]", 0xbe840b08 }, 7, 0, 61, 1 },
	{ { "s_ff0_i32_b32 s4, s8", 0xbe840e08 }, UINT32_MAX, 0, UINT32_MAX, KEPT },
	{ { "s_ff0_i32_b64 s4, s[8:9]", 0xbe840f08 }, UINT32_MAX, 0, 32, KEPT },
	{ { "s_flbit_i32 s4, s8", 0xbe841408 }, 0xffff3333, 0, 16, KEPT },
	{ { "s_flbit_i32_i64 s4, s[8:9]", 0xbe841508 }, 1, 0, 63, KEPT },
	{ { "s_bitset0_b32 s4, s8", 0xbe841808 }, 1, 0, OLD - 2, KEPT },
	{ { "s_bitset1_b64 s[4:5], s8", 0xbe841b08 }, 32, 0, 0x100000000 + OLD, KEPT },
	{ { "s_bitcmp0_b64 s[8:9], s10", 0xbf0e0a08 }, 0x100000000, 32, OLD, 0 },
	{ { "s_bitcmp1_b32 s8, s10", 0xbf0d0a08 }, 4, 2, OLD, 1 },
	{ { "s_cmpk_lt_u32 s8, 0x8000", 0xb6088000 }, 0x9000, 0, OLD, 0 },
	{ { "s_andn1_saveexec_b64 s[4:5], s[8:9]", 0xbe843308 }, UINT64_MAX, 0, UINT64_MAX, 0 },
	{ { "s_andn1_wrexec_b64 s[4:5], s[8:9]", 0xbe843508 }, UINT64_MAX - 1, 0, 1, 1 },
};

/* The sources are v1, v2 and v3, and v0 holds OLD before. */
static const struct {
	struct test_code code;
	uint32_t a, b, c, result;
} vector_cases[] = {
	{ { "v_add_i32 v0, v1, v2 clamp", 0x20501d29c8000 }, 0x7ffffffe, 5, 0, 0x7fffffff },
	{ { "v_sub_i16 v0, v1, v2 op_sel:[1,0,1] clamp", 0x20501d29fc800 },
	  0x80010000,
	  5,
	  0,
	  0x80006666 },
	{ { "v_mad_u16 v0, v1, v2, v3", 0x40e0501d2040000 }, 0x10003, 5, 1, 0x55550010 },
	{ { "v_mad_legacy_u16 v0, v1, v2, v3 clamp", 0x40e0501d1eb8000 },
	  0xffff,
	  0xffff,
	  1,
	  0xffff },
	{ { "v_mad_i32_i16 v0, v1, v2, v3 op_sel:[0,1,0,0]", 0x40e0501d1f21000 },
	  0xffff,
	  0x30000,
	  0x10000,
	  0xfffd },
	{ { "v_mad_u32_u16 v0, v1, v2, v3", 0x40e0501d1f10000 }, 0x1ffff, 2, 2, 0x20000 },
	{ { "v_pk_min_i16 v0, v1, v2", 0x18020501d3884000 },
	  0x0001ffff,
	  0xfffe0001,
	  0,
	  0xfffeffff },
	{ { "v_pk_sub_u16 v0, v1, v2 clamp", 0x18020501d38bc000 },
	  0x00050001,
	  0x00020002,
	  0,
	  0x00030000 },
	{ { "v_med3_u32 v0, v1, v2, v3", 0x40e0501d1d80000 }, 9, 0xffffffff, 3, 9 },
	{ { "v_min3_u32 v0, v1, v2, v3", 0x40e0501d1d20000 }, 9, 0xffffffff, 3, 3 },
	{ { "v_max3_i32 v0, v1, v2, v3", 0x40e0501d1d40000 }, 1, 0xffffffff, 3, 3 },
	{ { "v_sad_u32 v0, v1, v2, v3", 0x40e0501d1dc0000 }, 3, 10, 100, 107 },
	{ { "v_add_lshl_u32 v0, v1, v2, v3", 0x40e0501d1fe0000 }, 1, 2, 4, 0x30 },
	{ { "v_bfm_b32 v0, v1, v2", 0x20501d2930000 }, 4, 8, 0, 0xf00 },
	{ { "v_alignbyte_b32 v0, v1, v2, v3", 0x40e0501d1cf0000 },
	  0x11223344,
	  0x55667788,
	  1,
	  0x44556677 },
	{ { "v_perm_b32 v0, v1, v2, v3", 0x40e0501d1ed0000 },
	  0x11223344,
	  0x00008000,
	  0x070c0d08,
	  0x1100ffff },
	{ { "v_bitop3_b32 v0, v1, v2, v3 bitop3:0x96", 0xd40e0501d2340200 },
	  0xf0,
	  0xcc,
	  0xaa,
	  0x96 },
	{ { "v_cvt_pk_i16_i32 v0, v1, v2", 0x20501d2980000 }, 0x80000000, 70000, 0, 0x7fff8000 },
	{ { "v_cvt_pk_u16_u32 v0, v1, v2", 0x20501d2970000 }, 70000, 7, 0, 0x7ffff },
	{ { "v_dot4_i32_i8 v0, v1, v2, v3", 0x1c0e0501d3a84000 }, 0xff020000, 0x03040000, 10, 15 },
	{ { "v_dot2_u32_u16 v0, v1, v2, v3", 0x1c0e0501d3a74000 },
	  0xffff0002,
	  0x10003,
	  1,
	  0x10006 },
	{ { "v_dot8c_i32_i4 v0, v1, v2", 0x74000501 }, 0xf, 0x2, 0, OLD - 2 },
	{ { "v_cndmask_b32_e64 v0, -|v1|, v2, s[8:9]", 0x20220501d1000100 }, 7, 0, 0, 0x80000007 },
	{ { "v_fmac_f32 v0, v1, v2", 0x76000501 }, 0, 0x3f800000, 0, OLD },
	{ { "v_subrev_f32 v0, v1, v2", 0x06000501 }, 0x3f800000, 0x40400000, 0, 0x40000000 },
	{ { "v_cvt_u32_f32 v0, v1", 0x7e000f01 }, 0x7f800000, 0, 0, UINT32_MAX },
	{ { "v_mul_f32 v0, v1, v2", 0x0a000501 }, 1, 0x7e800000, 0, 0 },
	{ { "v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3",
	    0x309017e0002f9 },
	  0x81000000,
	  0,
	  0,
	  0xffff8100 },
	{ { "v_mov_b32_sdwa v0, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE", 0x612017e0002f9 },
	  0x1234,
	  0,
	  0,
	  0x55346666 },
};

/* v1 holds 100 more than the lane's number, v2 four times the next lane's, and v0 OLD. */
static const struct {
	struct test_code code;
	unsigned lane;
	uint32_t result;
} lane_cases[] = {
	{ { "v_mov_b32_dpp v0, v1 quad_perm:[3,2,1,0]", 0xff001b017e0002fa }, 21, 122 },
	{ { "v_mov_b32_dpp v0, v1 row_shl:2", 0xff0102017e0002fa }, 21, 123 },
	{ { "v_mov_b32_dpp v0, v1 row_shl:2", 0xff0102017e0002fa }, 30, OLD },
	{ { "v_mov_b32_dpp v0, v1 row_shr:2 bound_ctrl:1", 0xff0912017e0002fa }, 17, 0 },
	{ { "v_mov_b32_dpp v0, v1 row_shr:1", 0xff0111017e0002fa },
	  41,
	  OLD }, /* lane 40 is not active */
	{ { "v_mov_b32_dpp v0, v1 row_ror:3", 0xff0123017e0002fa }, 17, 130 },
	{ { "v_mov_b32_dpp v0, v1 wave_shl:1", 0xff0130017e0002fa }, 15, 116 },
	{ { "v_mov_b32_dpp v0, v1 wave_rol:1", 0xff0134017e0002fa }, 63, 100 },
	{ { "v_mov_b32_dpp v0, v1 wave_shr:1", 0xff0138017e0002fa }, 16, 115 },
	{ { "v_mov_b32_dpp v0, v1 wave_ror:1", 0xff013c017e0002fa }, 0, 163 },
	{ { "v_mov_b32_dpp v0, v1 row_mirror", 0xff0140017e0002fa }, 17, 130 },
	{ { "v_mov_b32_dpp v0, v1 row_half_mirror", 0xff0141017e0002fa }, 17, 122 },
	{ { "v_mov_b32_dpp v0, v1 row_bcast:15 row_mask:0xa", 0xaf0142017e0002fa }, 50, 147 },
	{ { "v_mov_b32_dpp v0, v1 row_bcast:15 row_mask:0xa", 0xaf0142017e0002fa }, 34, OLD },
	{ { "v_mov_b32_dpp v0, v1 row_newbcast:3 bank_mask:0x2", 0xf20153017e0002fa }, 20, 119 },
	{ { "v_mov_b32_dpp v0, v1 row_newbcast:3 bank_mask:0x2", 0xf20153017e0002fa }, 24, OLD },
	{ { "v_add_u32_dpp v0, v1, v1 row_bcast:31", 0xff014301680002fa }, 50, 281 },
	{ { "ds_bpermute_b32 v0, v2, v1 offset:8", 0x102d87e0008 }, 62, 101 },
	{ { "ds_bpermute_b32 v0, v2, v1", 0x102d87e0000 }, 39, 0 },
	{ { "ds_permute_b32 v0, v2, v1", 0x102d87c0000 }, 0, 163 },
	{ { "ds_permute_b32 v0, v2, v1", 0x102d87c0000 }, 41, 0 },
	{ { "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)", 0x1d87a401f }, 35, 151 },
	{ { "ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,2)", 0x1d87a0058 }, 61, 158 },
	{ { "ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,1,1,3,0)", 0x1d87a8035 }, 6, 107 },
	{ { "v_mbcnt_lo_u32_b32 v0, exec_lo, 1", 0x1027ed28c0000 }, 50, 33 },
	{ { "v_mbcnt_hi_u32_b32 v0, exec_hi, 0", 0x1007fd28d0000 }, 50, 17 },
	{ { "v_swap_b32 v1, v0", 0x7e02a300 }, 7, 107 },
	{ { "v_swap_b32 v0, v1", 0x7e00a301 }, 40, OLD },
	{ { "v_writelane_b32 v0, 9, 40", 0x15089d28a0000 }, 40, 9 },
};

WAVE_TEST(scalar_results)
{
	for (size_t i = 0; i < 2 * COUNT_OF(scalar_cases); i++) {
		__auto_type row = &scalar_cases[i / 2];

		wave->machine.sregs[SREG_SCC] = i % 2;
		test_set_pair(wave, SREG_EXEC, UINT64_MAX);
		test_set_pair(wave, 4, OLD);
		test_set_pair(wave, 8, row->a);
		test_set_pair(wave, 10, row->b);
		test_run(wave, row->code);
		if (test_get_pair(wave, 4) != row->result ||
		    wave->machine.sregs[SREG_SCC] != (row->scc == KEPT ? i % 2 : row->scc))
			fail_msg("%s gave %#lx and SCC %d", row->code.text, test_get_pair(wave, 4),
				 wave->machine.sregs[SREG_SCC]);
	}
}

static void check_lane(struct test_machine *wave, struct test_code code, unsigned lane,
		       uint32_t expected)
{
	const struct vector *result = test_vector(wave, 0);

	test_set_vector(wave, 0, OLD, 0, 0);
	test_run(wave, code);
	if (result->values[lane] != expected || result->taints[lane])
		fail_msg("%s gave %#x with taint %#x", code.text, result->values[lane],
			 result->taints[lane]);
}

WAVE_TEST(vector_results)
{
	for (size_t i = 0; i < COUNT_OF(vector_cases); i++) {
		test_set_vector(wave, 1, vector_cases[i].a, 0, 0);
		test_set_vector(wave, 2, vector_cases[i].b, 0, 0);
		test_set_vector(wave, 3, vector_cases[i].c, 0, 0);
		check_lane(wave, vector_cases[i].code, i % MAX_LANES, vector_cases[i].result);
	}
}

WAVE_TEST(values_cross_lanes)
{
	test_set_pair(wave, SREG_EXEC, ~(UINT64_C(1) << 40));
	for (size_t i = 0; i < COUNT_OF(lane_cases); i++) {
		test_set_vector(wave, 1, 100, 1, 0);
		test_set_vector(wave, 2, 4, 4, 0);
		check_lane(wave, lane_cases[i].code, lane_cases[i].lane, lane_cases[i].result);
	}
}

WAVE_TEST(rows_change_places)
{
	test_set_vector(wave, 0, 0, 1, 0);
	test_set_vector(wave, 1, 100, 1, TAINT_A);
	test_run(wave, ASM("v_permlane16_swap_b32 v0, v1", 0x7e00b301));
	assert_lane(wave, 0, 2, 2, 0);
	assert_lane(wave, 0, 18, 102, TAINT_A);
	assert_lane(wave, 1, 34, 50, 0);
	assert_lane(wave, 1, 50, 150, TAINT_A);
}

WAVE_TEST(pairs_may_overlap_their_sources)
{
	test_set_vector(wave, 0, 1, 0, TAINT_A);
	test_set_vector(wave, 1, 2, 0, 0);
	test_run(wave, ASM("v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0]", 0x18020100d3b34800));
	assert_lane(wave, 0, 5, 2, 0);
	assert_lane(wave, 1, 5, 1, TAINT_A);
}

WAVE_TEST(long_products_carry)
{
	test_set_vector(wave, 2, UINT32_MAX, 0, 0);
	test_set_vector(wave, 3, 0, 1, 0);
	test_run(wave, ASM("v_mad_u64_u32 v[0:1], s[4:5], v2, v3, -1", 0x3060702d1e80400));
	assert_int_equal(test_get_pair(wave, 4), UINT64_MAX - 1);
	test_run(wave, ASM("v_mad_i64_i32 v[0:1], s[4:5], v2, v3, 3", 0x20e0702d1e90400));
	assert_int_equal(test_get_pair(wave, 4), UINT64_MAX << 4);
}

WAVE_TEST(registers_are_indexed)
{
	test_set_vector(wave, 13, 77, 0, 0);
	test_set_pair(wave, 8, 3);
	test_run(wave, ASM("s_set_gpr_idx_on s8, gpr_idx(SRC0)", 0xbf110108));
	test_run(wave, ASM("v_mov_b32 v0, v10", 0x7e00030a));
	test_run(wave, ASM("s_set_gpr_idx_mode gpr_idx(DST)", 0xbf9d0008));
	test_run(wave, ASM("s_set_gpr_idx_idx 5", 0xbe803285));
	test_run(wave, ASM("v_mov_b32 v1, v0", 0x7e020300));
	assert_int_equal(test_step(wave, ASM("v_mov_b32 v253, v0", 0x7ffa0300)), STEP_UNSUPPORTED);
	test_run(wave, ASM("s_set_gpr_idx_off", 0xbf9c0000));
	test_run(wave, ASM("v_accvgpr_write_b32 a2, v6", 0x18000106d3d94002));
	assert_lane(wave, FIRST_AGPR + 2, 9, 77, 0);

	test_run(wave, ASM("s_mov_b32 m0, 4", 0xbefc0084));
	test_run(wave, ASM("s_movrels_b32 s10, s4", 0xbe8a2a04));
	test_run(wave, ASM("s_movreld_b32 s20, s10", 0xbe942c0a));
	assert_int_equal(wave->machine.sregs[24], 3);
	assert_int_equal(test_step(wave, ASM("s_movreld_b32 s100, s10", 0xbee42c0a)),
			 STEP_UNSUPPORTED);
}

WAVE_TEST(control_moves_the_pc_or_holds_it)
{
	wave->machine.pc = 0x1000;
	assert_int_equal(test_step(wave, ASM("s_call_b64 s[4:5], 3", 0xba840003)), STEP_CALL);
	assert_int_equal(wave->machine.pc, 0x1010);
	assert_int_equal(test_step(wave, ASM("s_setpc_b64 s[4:5]", 0xbe801d04)), STEP_JUMP);
	assert_int_equal(test_step(wave, ASM("s_sleep 1", 0xbf8e0001)), STEP_SLEEP);
	assert_int_equal(test_step(wave, ASM("s_barrier", 0xbf8a0000)), STEP_BARRIER);
	test_run(wave, ASM("s_sendmsg sendmsg(MSG_INTERRUPT)", 0xbf900001));
	assert_int_equal(test_step(wave, ASM("s_trap 2", 0xbf920002)), STEP_TRAP);
	assert_int_equal(test_step(wave, ASM("s_sethalt 1", 0xbf8d0001)), STEP_TRAP);
	assert_int_equal(test_step(wave, ASM("s_endpgm", 0xbf810000)), STEP_END);
	assert_int_equal(test_step(wave, ASM("s_setvskip s0, s1", 0xbf100100)), STEP_UNSUPPORTED);
	assert_int_equal(test_step(wave, ASM("s_setreg_b32 hwreg(2), s0", 0xb900f802)),
			 STEP_UNSUPPORTED);
	assert_int_equal(wave->machine.pc, 0x1010);
	test_run(wave, ASM("s_setreg_imm32_b32 hwreg(1, 4, 2), 7", 0x7ba000901));
	assert_int_equal(wave->machine.mode, 0x30);
}

TEST(cut_and_foreign_bytes_do_not_decode)
{
	const uint32_t move_literal[] = { 0xbe8400ff, 1 }, nothing = 0xffffffff;
	struct instruction instruction;

	for (size_t size = 0; size <= sizeof(move_literal); size++)
		assert_int_equal(
			instruction_decode(ISA_GFX942, 64, move_literal, size, &instruction),
			size == sizeof(move_literal));
	assert_false(instruction_decode(ISA_NONE, 64, move_literal, 8, &instruction));
	assert_false(instruction_decode(ISA_GFX942, 64, &nothing, 4, &instruction));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scalar_results),
		cmocka_unit_test(vector_results),
		cmocka_unit_test(values_cross_lanes),
		cmocka_unit_test(rows_change_places),
		cmocka_unit_test(pairs_may_overlap_their_sources),
		cmocka_unit_test(long_products_carry),
		cmocka_unit_test(registers_are_indexed),
		cmocka_unit_test(control_moves_the_pc_or_holds_it),
		cmocka_unit_test(cut_and_foreign_bytes_do_not_decode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
