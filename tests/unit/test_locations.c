/* Every shape of location that compilers emit, read in a wave that stands in a kernel. */
#include <dwarf.h>

#include "analyze/amdgpu/unwind/location_list.h"
#include "analyze/amdgpu/unwind/parameters.h"
#include "schema/base/bits.h"
#include "tests/support/code_objects.h"
#include "tests/support/made_wave.h"

#define S33 DW_OP_regx, 65
#define V(n) DW_OP_regx, 0x80 + (n), 0x14
#define IN_V(n) DW_OP_bregx, 0x80 + (n), 0x14, 0
#define TO_32 DW_OP_stack_value, DW_OP_deref_size, 4
#define OLD_ADDRESS 0xe1
#define OLD_OFFSET 0xe3
#define ADDRESS 0xe9, 2
#define PUSH_LANE 0xe9, 3
#define OFFSET 0xe9, 4
#define OWN_LANE PUSH_LANE, DW_OP_lit4, DW_OP_mul, OFFSET
#define TAIL DW_OP_lit1, DW_OP_swap, DW_OP_xderef

enum {
	FRAME = 16,
	VARIABLE = 8,
	GLOBAL = 0x9000,
	INT_TYPE = 0x30,
	LONG_TYPE = 0x38,
	ODD_LANE = 40
};
enum { BUFFER_SCRATCH = 90010, FLAT_SCRATCH = 90402 };

static const uint64_t global = 0x1122334455667788, global_address = GLOBAL;

/* In each lane, the variable on the stack and v2 with v3 hold this. */
static uint64_t own_value(uint64_t lane)
{
	return lane << 32 | (uint32_t)~lane;
}

static struct made_wave *stand(uint32_t gpu)
{
	struct code_image *image = test_image_open(gpu == FLAT_SCRATCH ? CODE_OBJECT("gfx942-O2") :
									 CODE_OBJECT("gfx90a-O2"));
	struct made_wave *made = made_wave_create(image, gpu, MAX_LANES);
	uint32_t *slot = &made->scratch[(FRAME + VARIABLE) / 4 * MAX_LANES];

	for (uint32_t lane = 0; lane < MAX_LANES; lane++) {
		slot[lane] = made_wave_vgpr(made, 2)[lane] = (uint32_t)own_value(lane);
		slot[MAX_LANES + lane] = made_wave_vgpr(made, 3)[lane] = lane;
		made_wave_vgpr(made, 4)[lane] = (uint32_t)MADE_WAVE_BIAS + GLOBAL + 4 * (lane % 2);
		made_wave_vgpr(made, 5)[lane] = (uint32_t)(MADE_WAVE_BIAS >> 32);
		made_wave_vgpr(made, 6)[lane] = lane == ODD_LANE ? 2 : 1;
	}
	test_memory_add(&made->memory, MADE_WAVE_BIAS + GLOBAL, &global, sizeof(global));
	made->wave.sgprs[4] = 77;
	made->wave.sgprs[33] = gpu == FLAT_SCRATCH ? FRAME : FRAME * MAX_LANES;
	made->wave.pc = MADE_WAVE_BIAS + code_image_symbol_named(image, "exchange")->range.start;
	return made;
}

static bool read_as(struct made_wave *made, struct cursor expression, uint32_t size, bool is_scalar,
		    struct argument *argument)
{
	static const uint8_t frame_base[] = { S33 };
	struct parameter_location location = {
		.here = expression,
		.frame_base = cursor_over(frame_base, sizeof(frame_base)),
		.tables = { cursor_over(&global_address, sizeof(global_address)),
			    2,
			    { { INT_TYPE, 4, true }, { LONG_TYPE, 8, true } } },
		.is_scalar = is_scalar,
	};
	struct parameter parameter = { .kind = PARAMETER_UNSIGNED,
				       .size = size,
				       .location = &location };

	unwind_wave(made->unwinder, &made->wave);
	return unwinder_argument(made->unwinder, 0, &parameter, argument);
}

static struct argument read_value(struct made_wave *made, struct cursor expression, uint32_t size)
{
	struct argument argument;

	assert_true(read_as(made, expression, size, true, &argument));
	assert_int_equal(argument.lanes, made->wave.exec);
	return argument;
}

static void assert_own_values(struct made_wave *made, struct cursor expression, uint32_t size)
{
	struct argument argument = read_value(made, expression, size);

	assert_false(argument.is_uniform);
	each_lane(lane, argument.lanes)
		assert_int_equal(argument.values[lane], own_value(lane) & low_bits(8 * size));
}

static void assert_uniform(struct made_wave *made, struct cursor expression, uint32_t size,
			   uint64_t value)
{
	struct argument argument = read_value(made, expression, size);

	assert_true(argument.is_uniform);
	assert_int_equal(argument.value, value);
}

TEST(amd_stack_variables_of_every_generation)
{
	MADE_WAVE *made = stand(BUFFER_SCRATCH);
	MADE_WAVE *flat = stand(FLAT_SCRATCH);

	assert_own_values(made,
			  BYTES(S33, DW_OP_lit6, TO_32, DW_OP_swap, DW_OP_deref_size, 4, DW_OP_swap,
				DW_OP_shr, TO_32, DW_OP_constu, 5, OLD_ADDRESS, DW_OP_lit8, TO_32,
				OLD_OFFSET),
			  8);
	assert_own_values(made,
			  BYTES(S33, DW_OP_deref_size, 4, DW_OP_lit6, DW_OP_shr, TO_32,
				DW_OP_constu, 5, ADDRESS, DW_OP_lit8, OFFSET),
			  8);
	assert_own_values(made,
			  BYTES(S33, DW_OP_deref_size, 4, DW_OP_lit6, DW_OP_shr, DW_OP_lit8,
				DW_OP_plus, TO_32, DW_OP_lit5, ADDRESS),
			  2);
	assert_own_values(
		flat, BYTES(S33, DW_OP_deref_size, 4, DW_OP_lit8, DW_OP_plus, DW_OP_lit5, ADDRESS),
		4);
	assert_own_values(flat, BYTES(DW_OP_lit5, 0xe9, 9, 65, VARIABLE), 8);
}

TEST(amd_registers_with_and_without_their_lane)
{
	MADE_WAVE *made = stand(FLAT_SCRATCH);

	assert_own_values(made, BYTES(V(2)), 4);
	assert_own_values(made, BYTES(V(2), OWN_LANE), 4);
	assert_own_values(made, BYTES(V(2), 0xe2, DW_OP_lit2, DW_OP_shl, OLD_OFFSET), 4);
	assert_own_values(
		made,
		BYTES(V(2), OWN_LANE, DW_OP_piece, 4, V(3), OWN_LANE, DW_OP_piece, 4, 0xe9, 10), 8);
	assert_uniform(made, BYTES(DW_OP_regx, 36), 4, 77);

	struct argument pointed =
		read_value(made,
			   BYTES(V(4), OWN_LANE, DW_OP_piece, 4, V(5), OWN_LANE, DW_OP_piece, 4,
				 0xe9, 10, DW_OP_deref_size, 8, DW_OP_lit1, ADDRESS),
			   4);

	assert_int_equal(pointed.values[62], 0x55667788);
	assert_int_equal(pointed.values[63], 0x11223344);
}

TEST(globals_and_constants)
{
	MADE_WAVE *made = stand(FLAT_SCRATCH);

	assert_uniform(made,
		       BYTES(DW_OP_addrx, 0, DW_OP_stack_value, DW_OP_deref_size, 8, DW_OP_lit0,
			     OLD_ADDRESS),
		       8, global);
	assert_uniform(made, BYTES(DW_OP_addr, 2, GLOBAL >> 8, 0, 0, 0, 0, 0, 0), 4, 0x33445566);
	assert_uniform(made, BYTES(DW_OP_consts, 0x7e, DW_OP_stack_value), 4, 0xfffffffe);
	assert_uniform(made, BYTES(DW_OP_lit3, DW_OP_stack_value, 0xe9, 11, 8, 4), 4, 0x03030303);
}

TEST(upstream_locations_are_read_as_they_are_meant)
{
	MADE_WAVE *made = stand(BUFFER_SCRATCH);
	MADE_WAVE *flat = stand(FLAT_SCRATCH);
	struct argument argument;

	assert_own_values(made, BYTES(DW_OP_fbreg, VARIABLE, TAIL), 8);
	assert_own_values(flat, BYTES(DW_OP_fbreg, VARIABLE, TAIL), 8);
	assert_own_values(made, BYTES(IN_V(2), TAIL, DW_OP_piece, 4, IN_V(3), TAIL, DW_OP_piece, 4),
			  8);
	argument = read_value(made,
			      BYTES(IN_V(2), DW_OP_convert, INT_TYPE, DW_OP_convert, LONG_TYPE,
				    TAIL, DW_OP_stack_value),
			      8);
	assert_int_equal(argument.values[9], -10);
	assert_false(read_as(made, BYTES(IN_V(2), TAIL), 4, false, &argument));
}

TEST(only_lanes_that_are_on_are_compared)
{
	MADE_WAVE *made = stand(FLAT_SCRATCH);
	struct argument argument;

	assert_false(read_value(made, BYTES(V(6)), 4).is_uniform);
	made->wave.exec &= ~(UINT64_C(1) << ODD_LANE);
	assert_uniform(made, BYTES(V(6)), 4, 1);
	made->wave.exec = 0;
	assert_false(read_as(made, BYTES(V(6)), 4, true, &argument));
}

TEST(what_is_missing_or_wrong_has_no_value)
{
	const struct cursor cases[] = {
		BYTES(0xe9, 8),
		BYTES(0xe9, 99),
		BYTES(V(2)), /* half of it */
		BYTES(DW_OP_piece, 4, V(3), DW_OP_piece, 4),
		BYTES(V(MADE_WAVE_VGPRS), DW_OP_piece, 4, V(3), DW_OP_piece, 4),
		BYTES(DW_OP_fbreg, 0x7c, DW_OP_stack_value),
		BYTES(DW_OP_lit8),
		BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_div, DW_OP_stack_value),
		BYTES(DW_OP_skip, 0xfd, 0xff),
		BYTES(DW_OP_addrx, 1),
		BYTES(DW_OP_swap),
	};
	MADE_WAVE *made = stand(FLAT_SCRATCH);
	struct argument argument;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (read_as(made, cases[i], 8, true, &argument))
			fail_msg("case %zu has a value", i);
}

#define U64(value) value, 0, 0, 0, 0, 0, 0, 0

TEST(location_lists_have_every_kind_of_entry)
{
	const uint64_t addresses[] = { 0x10, 0x20, 0x30 };
	const struct location_list list = {
		BYTES(DW_LLE_offset_pair, 0, 4, 1, 'a', DW_LLE_default_location, 1, 'z',
		      DW_LLE_startx_endx, 0, 1, 1, 'b', DW_LLE_startx_length, 1, 4, 1, 'c',
		      DW_LLE_base_addressx, 2, DW_LLE_offset_pair, 0, 4, 1, 'd',
		      DW_LLE_base_address, U64(0x40), DW_LLE_offset_pair, 0, 4, 1, 'e',
		      DW_LLE_start_end, U64(0x50), U64(0x54), 1, 'f', DW_LLE_start_length,
		      U64(0x60), 4, 1, 'g', DW_LLE_end_of_list),
		cursor_over(addresses, sizeof(addresses)), 0, 5
	};
	size_t count;

	for (unsigned i = 0; i < 8; i++) {
		struct location_list copy = list;

		assert_int_equal(*location_list_find(&copy, 0x10 * i + 3, &count).data,
				 "abcdefgz"[i]);
	}
	assert_int_equal(count, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amd_stack_variables_of_every_generation),
		cmocka_unit_test(amd_registers_with_and_without_their_lane),
		cmocka_unit_test(globals_and_constants),
		cmocka_unit_test(upstream_locations_are_read_as_they_are_meant),
		cmocka_unit_test(only_lanes_that_are_on_are_compared),
		cmocka_unit_test(what_is_missing_or_wrong_has_no_value),
		cmocka_unit_test(location_lists_have_every_kind_of_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
