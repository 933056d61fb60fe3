/* CFI as AMD's compilers encode it, which no compiler at hand does. */
#include <dwarf.h>

#include "analyze/amdgpu/unwind/cfi.h"
#include "tests/support/code_objects.h"
#include "tests/support/test.h"

enum { START = 0x1000, SIZE = 0x100, SECTION = 0x400, V40 = REG_VGPR + 40 };
enum { BUFFER_SCRATCH = 90010, FLAT_SCRATCH = 90402, WAVE_32 = 110000 };

#define CFA_IS_S32 0x30, 0x40, 0x00, 0x06
#define PC_IN_S30 0x10, 0x10, 0x08, 0x90, 0x3e, 0x93, 0x04, 0x90, 0x3f, 0x93, 0x04

static enum cfi_result rules_of(uint32_t gpu, struct cursor instructions, uint64_t offset,
				struct frame_rules *rules)
{
	struct fde entry = {
		{ START, SIZE }, .instructions = instructions, .code_unit = 4, .data_unit = 4
	};
	struct code_target target = { gpu_family_find(gpu), gpu == WAVE_32 ? 32 : 64 };

	return cfi_rules(&entry, &target, START + offset, rules);
}

static struct origin origin_of(uint32_t gpu, struct cursor instructions, unsigned reg)
{
	struct frame_rules rules;

	assert_int_equal(rules_of(gpu, instructions, 0, &rules), CFI_RULES);
	return rules.origins[reg];
}

#define assert_origin(actual, its_kind, its_reg, its_lane, its_offset, partial) \
	do {                                                                    \
		struct origin got = (actual);                                   \
		assert_int_equal(got.kind, its_kind);                           \
		assert_int_equal(got.reg, its_reg);                             \
		assert_int_equal(got.lane, its_lane);                           \
		assert_int_equal(got.offset, its_offset);                       \
		assert_int_equal(got.is_partial, partial);                      \
	} while (0)

TEST(both_sections_are_indexed_with_amd_augmentations)
{
#define LLVM '[', 'l', 'l', 'v', 'm', ':', 'v', '0', '.', '0', ']', 0
	struct cursor debug = BYTES(22, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 4, LLVM, 8, 0, 4, 4, 16,
				    21, 0, 0, 0, 0, 0, 0, 0, 0, 0x20, 0, 0, 0, 0, 0, 0, 0x40, 0, 0,
				    0, 0, 0, 0, 0, 'd', 0xff, 0xff);
	struct cursor eh = BYTES(24, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', LLVM, 4, 4, 16, 1, 0x1b, 14,
				 0, 0, 0, 32, 0, 0, 0, 0xdc, 0x0b, 0, 0, 0x40, 0, 0, 0, 0, 'e');
	struct cfi cfi = { 0 };

	cfi_add_section(&cfi, debug, 0, false);
	cfi_add_section(&cfi, eh, SECTION, true);
	assert_int_equal(*cfi_find(&cfi, 0x2000)->instructions.data, 'd');
	assert_int_equal(*cfi_find(&cfi, START + 0x3f)->instructions.data, 'e');
	assert_null(cfi_find(&cfi, START + 0x40));
	assert_null(cfi_find(&cfi, START - 1));
	cfi_deinit(&cfi);
}

TEST(scalars_lie_in_registers_and_lanes)
{
	assert_origin(origin_of(BUFFER_SCRATCH, BYTES(CFA_IS_S32, PC_IN_S30), 31), ORIGIN_REGISTER,
		      31, ANY_LANE, 0, false);
	assert_origin(origin_of(BUFFER_SCRATCH,
				BYTES(CFA_IS_S32, 0x10, 0x10, 0x0c, 0x90, 0xa8, 0x14, 0x9d, 0x20,
				      0x00, 0x90, 0xa8, 0x14, 0x9d, 0x20, 0x20),
				31),
		      ORIGIN_REGISTER, V40, 1, 0, false);
	assert_origin(
		origin_of(BUFFER_SCRATCH,
			  BYTES(CFA_IS_S32, 0x10, 0x41, 0x06, 0x90, 0xa8, 0x14, 0xe9, 0x05, 0x08),
			  33),
		ORIGIN_REGISTER, V40, 2, 0, false);
	assert_origin(origin_of(BUFFER_SCRATCH,
				BYTES(CFA_IS_S32, 0x10, 0x41, 0x05, 0x90, 0xa8, 0x14, 0xe4, 0x08),
				33),
		      ORIGIN_REGISTER, V40, 2, 0, false);
	assert_origin(origin_of(BUFFER_SCRATCH, BYTES(CFA_IS_S32, DW_CFA_register, 0x41, 0x27), 33),
		      ORIGIN_REGISTER, 7, ANY_LANE, 0, false);
	assert_origin(origin_of(BUFFER_SCRATCH,
				BYTES(CFA_IS_S32, DW_CFA_offset_extended, 0x41, 0x40), 33),
		      ORIGIN_SLOT, 32, ANY_LANE, 256, false);
}

TEST(vectors_are_saved_whole_or_by_the_mask_at_entry)
{
	assert_origin(origin_of(BUFFER_SCRATCH,
				BYTES(CFA_IS_S32, 0x0d, 0x41, 0x05, 0xa8, 0x14, 0x40), V40),
		      ORIGIN_SLOT, 33, ANY_LANE, 256, false);
	assert_origin(origin_of(BUFFER_SCRATCH,
				BYTES(CFA_IS_S32, 0x10, 0xa8, 0x14, 0x0e, 0x90, 0xa8, 0x14, 0x16,
				      0xe4, 0x80, 0x02, 0xe6, 0x11, 0x94, 0x08, 0xec, 0x20, 0x40),
				V40),
		      ORIGIN_SLOT, 32, ANY_LANE, 256, true);
	assert_origin(
		origin_of(BUFFER_SCRATCH,
			  BYTES(CFA_IS_S32, 0x10, 0xa8, 0x14, 0x0f, 0x90, 0xa8, 0x14, 0x90, 0x80,
				0x18, 0xe9, 0x07, 0x11, 0x94, 0x08, 0xe9, 0x0c, 0x20, 0x40),
			  V40),
		ORIGIN_REGISTER, REG_AGPR, ANY_LANE, 0, true);
	assert_origin(origin_of(WAVE_32,
				BYTES(CFA_IS_S32, 0x10, 0xa8, 0x0c, 0x11, 0x90, 0xa8, 0x0c, 0x16,
				      0xe9, 0x05, 0x80, 0x01, 0xe9, 0x07, 0x01, 0x94, 0x04, 0xe9,
				      0x0c, 0x20, 0x20),
				V40),
		      ORIGIN_SLOT, 32, ANY_LANE, 128, true);
}

TEST(the_unit_of_the_stack_pointer_comes_from_the_rule_or_the_gpu)
{
	struct cursor scaled =
		BYTES(0x0f, 0x08, 0x90, 0x41, 0x94, 0x04, 0x36, 0x24, 0x36, 0xe1, PC_IN_S30);
	struct frame_rules rules;

	assert_int_equal(rules_of(BUFFER_SCRATCH, scaled, 0, &rules), CFI_RULES);
	assert_true(rules.flat_scratch);
	assert_int_equal(rules.origins[REG_STACK].reg, REG_FRAME);
	assert_int_equal(rules_of(FLAT_SCRATCH, BYTES(CFA_IS_S32), 0, &rules), CFI_RULES);
	assert_true(rules.flat_scratch);
}

TEST(rows_follow_the_address)
{
	struct cursor program =
		BYTES(CFA_IS_S32, DW_CFA_remember_state, DW_CFA_advance_loc | 1, DW_CFA_undefined,
		      0x24, DW_CFA_advance_loc1, 2, DW_CFA_restore_state, DW_CFA_undefined, 0x24,
		      DW_CFA_restore | 0x24);
	struct frame_rules rules;

	for (uint64_t offset = 0; offset < 16; offset++) {
		assert_int_equal(rules_of(FLAT_SCRATCH, program, offset, &rules), CFI_RULES);
		assert_int_equal(rules.origins[4].kind == ORIGIN_LOST, offset >= 4 && offset < 12);
	}
}

TEST(kernels_are_outermost_and_empty_or_damaged_entries_say_nothing)
{
	struct frame_rules rules;

	assert_int_equal(
		rules_of(FLAT_SCRATCH, BYTES(0x0f, 0x03, 0x30, 0x36, 0xe1, 0x07, 0x10), 0, &rules),
		CFI_OUTERMOST);
	assert_int_equal(rules_of(FLAT_SCRATCH, BYTES(DW_CFA_nop), 0, &rules), CFI_NONE);
	assert_int_equal(rules_of(FLAT_SCRATCH, BYTES(CFA_IS_S32, 0x10, 0x10, 0x7f), 0, &rules),
			 CFI_NONE);
	assert_int_equal(rules_of(FLAT_SCRATCH, BYTES(CFA_IS_S32, 0x2f, 1), 0, &rules), CFI_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_sections_are_indexed_with_amd_augmentations),
		cmocka_unit_test(scalars_lie_in_registers_and_lanes),
		cmocka_unit_test(vectors_are_saved_whole_or_by_the_mask_at_entry),
		cmocka_unit_test(the_unit_of_the_stack_pointer_comes_from_the_rule_or_the_gpu),
		cmocka_unit_test(rows_follow_the_address),
		cmocka_unit_test(kernels_are_outermost_and_empty_or_damaged_entries_say_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
