/* The accesses that memory instructions make. */
#include <string.h>

#include "tests/support/test_machine.h"

static uint32_t word_at(const uint8_t *bytes, size_t offset)
{
	uint32_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

/* Each word holds 1000 more than its index. s[8:11] describe a buffer of SIZE bytes or records. */
static void set_up_buffer(struct test_machine *wave, uint64_t stride, uint32_t size)
{
	for (uint32_t index = 0, word = 1000; index < 1024; index++, word++)
		memcpy(&wave->memory[4 * index], &word, sizeof(word));
	test_set_pair(wave, 8, TEST_MEMORY_START | stride << 48);
	test_set_pair(wave, 10, UINT64_C(0x20000) << 32 | size);
}

WAVE_TEST(loads_and_stores_only_move_taints)
{
	set_up_buffer(wave, 0, 0);
	wave->load_taint = TAINT_A;
	test_set_vector(wave, 0, 8, 4, TAINT_B);
	test_run(wave, ASM("global_load_sbyte v1, v0, s[8:9] offset:-4 sc1", 0x1080000de449ffc));
	assert_lane(wave, 1, 0, (int8_t)(1001 & 0xff), TAINT_A);
	assert_true(wave->last_access.coherent && wave->last_access.address_taint == TAINT_B);
	test_run(wave, ASM("global_store_dword v0, v1, s[8:9] nt", 0x80100dc728000));
	assert_true(!wave->last_access.coherent && wave->stored_taint == TAINT_A);
}

WAVE_TEST(a_fault_changes_no_register)
{
	test_set_vector(wave, 0, 7, 0, 0);
	assert_int_equal(test_step(wave, ASM("flat_load_dword v0, v[0:1]", 0xdc500000)),
			 STEP_FAULT);
	assert_int_equal(test_step(wave, ASM("s_load_dword s4, s[4:5], 0", 0xc0020102)),
			 STEP_FAULT);
	assert_lane(wave, 0, 0, 7, 0);
	assert_int_equal(wave->machine.pc, 0);
	test_set_pair(wave, SREG_EXEC, 0);
	test_run(wave, ASM("flat_load_dword v0, v[0:1]", 0xdc500000));
}

WAVE_TEST(half_loads_know_only_an_empty_other_half)
{
	set_up_buffer(wave, 0, 0);
	test_set_vector(wave, 1, 0, 1, 0);
	test_run(wave, ASM("global_load_short_d16_hi v1, v0, s[8:9]", 0x1080000dc948000));
	assert_lane(wave, 1, 0, 1000 << 16, 0);
	assert_true(test_vector(wave, 1)->taints[1] & TAINT_UNKNOWN);
}

WAVE_TEST(scalar_accesses)
{
	set_up_buffer(wave, 0, 24);
	test_set_pair(wave, 12, 16);
	test_run(wave, ASM("s_load_dwordx16 s[16:31], s[8:9], s12 offset:-8", 0x181ffff8c0124404));
	assert_int_equal(wave->machine.sregs[31], 1017);
	assert_true(wave->last_access.scalar && !wave->last_access.coherent);
	test_run(wave, ASM("s_buffer_load_dwordx4 s[4:7], s[8:11], s12", 0xcc0280104));
	assert_int_equal(wave->machine.sregs[5], 1005);
	assert_int_equal(wave->machine.sregs[6], 0);
	test_run(wave, ASM("s_store_dwordx2 s[4:5], s[8:9], 0", 0xc0460104));
	assert_int_equal(word_at(wave->memory, 4), 1005);
	test_run(wave, ASM("s_atomic_cmpswap s[4:5], s[8:9], 4 glc", 0x4c2070104));
	assert_int_equal(word_at(wave->memory, 4), 1004);
	assert_int_equal(wave->machine.sregs[4], 1005);
	test_run(wave, ASM("s_atomic_add s4, s[8:9], 4", 0x4c20a0104));
	assert_int_equal(word_at(wave->memory, 4), 2009);
	assert_int_equal(wave->machine.sregs[4], 1005);
}

WAVE_TEST(buffers_are_checked_a_word_at_a_time)
{
	set_up_buffer(wave, 0, 28);
	test_set_vector(wave, 0, 0, 8, 0);
	test_run(wave, ASM("buffer_load_dwordx2 v[0:1], v0, s[8:11], 4 offen offset:4",
			   0x84020000e0541004));
	assert_lane(wave, 1, 1, 1005, 0);
	assert_lane(wave, 0, 2, 1006, 0);
	assert_lane(wave, 1, 2, 0, 0);
	assert_lane(wave, 0, 3, 0, 0);

	test_set_vector(wave, 2, 0, 8, 0);
	test_run(wave,
		 ASM("buffer_atomic_swap_x2 v[4:5], v2, s[8:11], 0 offen", 0x80020402e1801000));
	assert_int_equal(word_at(wave->memory, 20), 0);
	assert_int_equal(word_at(wave->memory, 24), 1006);
}

WAVE_TEST(structured_buffers_are_checked_by_index)
{
	set_up_buffer(wave, 16, 3);
	test_set_vector(wave, 0, 0, 1, 0);
	test_set_vector(wave, 1, 4, 0, 0);
	test_run(wave,
		 ASM("buffer_load_dword v2, v[0:1], s[8:11], 0 idxen offen", 0x80020200e0503000));
	assert_lane(wave, 2, 2, 1009, 0);
	assert_lane(wave, 2, 3, 0, 0);
	wave->machine.sregs[9] |= 1U << 31;
	assert_int_equal(test_step(wave, ASM("buffer_load_dword v2, v0, s[8:11], 0 idxen",
					     0x80020200e0502000)),
			 STEP_UNSUPPORTED);
}

WAVE_TEST(scratch_is_the_same_through_every_encoding)
{
	test_set_vector(wave, 0, 500, 1, 0);
	test_set_vector(wave, 2, 8, 0, 0);
	test_set_vector(wave, 3, TEST_PRIVATE_APERTURE >> 32, 0, 0);
	test_set_pair(wave, 4, UINT64_C(256) << 32 | 4);
	test_run(wave, ASM("scratch_store_dword v2, v0, s4 offset:4", 0x40002dc706004));
	assert_int_equal(word_at(wave->memory, TEST_SCRATCH_OFFSET + 4 * 256 + 7 * 4), 507);
	test_run(wave, ASM("buffer_load_dword v1, off, s[0:3], s5 offset:12", 0x5000100e050000c));
	assert_int_equal(wave->last_access.space, SPACE_PRIVATE);
	assert_lane(wave, 1, 7, 507, 0);
	test_run(wave, ASM("flat_load_dword v1, v[2:3] offset:7", 0x1000002dc500007));
	assert_lane(wave, 1, 7, 507 << 8, 0);

	test_set_pair(wave, 0, test_get_pair(wave, SREG_FLAT_SCRATCH));
	test_set_pair(wave, 2, UINT32_MAX);
	test_run(wave, ASM("buffer_load_dword v1, off, s[0:3], s5 offset:12", 0x5000100e050000c));
	assert_lane(wave, 1, 7, 507, 0);
}

WAVE_TEST(loads_can_go_straight_to_lds)
{
	set_up_buffer(wave, 0, 4096);
	test_set_vector(wave, 0, 0, 32, 0);
	wave->machine.sregs[SREG_M0] = 64;
	test_run(wave, ASM("global_load_lds_dwordx4 v0, s[8:9] offset:4", 0x80000ddf48004));
	assert_int_equal(word_at(wave->lds, 64 + 4 + 16 + 12), 1012);
	test_run(wave, ASM("buffer_load_dword v0, s[8:11], 0 offen lds", 0x80020000e0511000));
	assert_int_equal(word_at(wave->lds, 64 + 8), 1016);
	test_run(wave, ASM("ds_read2st64_b32 v[2:3], v1 offset0:1 offset1:2", 0x2000001d8700201));
	assert_lane(wave, 2, 0, 1384, 0);
}

TEST(atomics_follow_their_width_and_sign)
{
	assert_int_equal(atomic_apply(ATOMIC_ADD, 4, UINT32_MAX, 2, 0), 1);
	assert_int_equal(atomic_apply(ATOMIC_SIGNED_MIN, 4, 1, UINT32_MAX, 0), UINT32_MAX);
	assert_int_equal(atomic_apply(ATOMIC_SIGNED_MIN, 8, 1, UINT32_MAX, 0), 1);
	assert_int_equal(atomic_apply(ATOMIC_SIGNED_MAX, 4, 1, UINT32_MAX, 0), 1);
	assert_int_equal(atomic_apply(ATOMIC_UNSIGNED_MIN, 4, 1, UINT32_MAX, 0), 1);
	assert_int_equal(atomic_apply(ATOMIC_UNSIGNED_MAX, 4, 1, UINT32_MAX, 0), UINT32_MAX);
	assert_int_equal(atomic_apply(ATOMIC_INCREMENT, 4, 4, 5, 0), 5);
	assert_int_equal(atomic_apply(ATOMIC_INCREMENT, 4, 5, 5, 0), 0);
	assert_int_equal(atomic_apply(ATOMIC_DECREMENT, 4, 5, 5, 0), 4);
	assert_int_equal(atomic_apply(ATOMIC_DECREMENT, 4, 0, 5, 0), 5);
	assert_int_equal(atomic_apply(ATOMIC_DECREMENT, 4, 6, 5, 0), 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(loads_and_stores_only_move_taints),
		cmocka_unit_test(a_fault_changes_no_register),
		cmocka_unit_test(half_loads_know_only_an_empty_other_half),
		cmocka_unit_test(scalar_accesses),
		cmocka_unit_test(buffers_are_checked_a_word_at_a_time),
		cmocka_unit_test(structured_buffers_are_checked_by_index),
		cmocka_unit_test(scratch_is_the_same_through_every_encoding),
		cmocka_unit_test(loads_can_go_straight_to_lds),
		cmocka_unit_test(atomics_follow_their_width_and_sign),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
