/* Stacks that the stepper cannot make: those of gfx10 and later, and those that end early. */
#include <string.h>

#include "analyze/amdgpu/unwind/effect.h"
#include "analyze/amdgpu/unwind/functions.h"
#include "analyze/amdgpu/unwind/unwind_row.h"
#include "tests/support/code_objects.h"
#include "tests/support/made_wave.h"

enum { GFX942_VERSION = 90402, FIRST_STACK_POINTER = 256 };

static struct code_target target_of(const struct made_wave *made)
{
	return (struct code_target){ made->device.family, made->slot.lane_count };
}

/* The address after a function's first call. */
static uint64_t after_call(struct made_wave *made, const char *function)
{
	struct code_image *image = made->code.objects.items[0].image;
	struct code_target target = target_of(made);
	uint64_t address = test_function(image, function)->range.start;
	struct effect effect = { 0 };

	for (size_t size; effect.kind != EFFECT_CALL; address += effect.size) {
		const uint8_t *code = code_image_bytes(image, address, &size);

		assert_true(effect_decode(&target, code, size, &effect));
	}
	return MADE_WAVE_BIAS + address;
}

static void set_return_address(struct made_wave *made, uint64_t address)
{
	memcpy(&made->wave.sgprs[REG_RETURN], &address, sizeof(address));
}

/* Does what the CFI says that a function has done by the time it calls. */
static void run_to_call(struct made_wave *made, uint64_t return_address)
{
	struct code_image *image = made->code.objects.items[0].image;
	struct code_target target = target_of(made);
	uint64_t address = return_address - MADE_WAVE_BIAS;
	uint32_t *sgprs = made->wave.sgprs, base = sgprs[REG_STACK];
	const struct unwind_row *row = image_unwind_row(image, &target, address, true);
	struct frame_rules rules;

	assert_int_equal(cfi_rules(image_fde(image, address), &target, address - 1, &rules),
			 CFI_RULES);
	sgprs[REG_STACK] = base - (uint32_t)row->frame_offset;
	for (unsigned number = 0; number < MADE_WAVE_VGPRS; number++) {
		struct origin slot = rules.origins[REG_VGPR + number];
		uint32_t pointer = base;

		/* LLVM 23 drops the rules of all but the last store in a clause. */
		if (slot.kind != ORIGIN_SLOT) {
			slot = unwind_row_origin(row, REG_VGPR + number);
			pointer = sgprs[REG_STACK];
		}
		if (slot.kind != ORIGIN_SLOT)
			continue;
		pointer = pointer * (rules.flat_scratch ? target.lane_count : 1) +
			  (uint32_t)slot.offset;
		memcpy(&made->scratch[pointer / 4], made_wave_vgpr(made, number),
		       4 * target.lane_count);
		memset(made_wave_vgpr(made, number), 0xee, 4 * target.lane_count);
	}
	for (unsigned reg = 0; reg < REG_VCC; reg++)
		if (rules.origins[reg].kind == ORIGIN_REGISTER &&
		    reg_is_vector(rules.origins[reg].reg))
			made_wave_vgpr(made,
				       rules.origins[reg].reg - REG_VGPR)[rules.origins[reg].lane] =
				sgprs[reg];
	sgprs[REG_FRAME] = base;
	set_return_address(made, return_address);
}

static void assert_stack(struct made_wave *made, const uint64_t *pcs, size_t count,
			 enum frame_method method, enum stack_end end)
{
	const struct gpu_stack *stack = unwind_wave(made->unwinder, &made->wave);

	assert_int_equal(stack->end, end);
	assert_int_equal(stack->count, count);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(stack->frames[i].pc, pcs[i]);
		assert_int_equal(stack->frames[i].found_by, i ? method : FOUND_BY_PC);
	}
}

TEST(later_generations_unwind_with_cfi_and_stripped)
{
	static const struct {
		const char *path;
		uint32_t gpu;
		unsigned lanes;
	} builds[] = {
		{ CODE_OBJECT("gfx1030-O0"), 100300, 32 },
		{ CODE_OBJECT("gfx1100-O0"), 110000, 32 },
		{ CODE_OBJECT("gfx1200-O0"), 120000, 32 },
		{ CODE_OBJECT("gfx1030-O2"), 100300, 32 },
		{ CODE_OBJECT("gfx1100-O2"), 110000, 32 },
		{ CODE_OBJECT("gfx1100-wave64"), 110000, 64 },
		{ CODE_OBJECT("gfx1200-O2"), 120000, 32 },
		{ CODE_OBJECT("gfx1250-O2"), 120500, 32 },
	};

	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		MADE_WAVE *made = made_wave_create(test_image_open(builds[i].path), builds[i].gpu,
						   builds[i].lanes);
		MADE_WAVE *stripped =
			made_wave_create(test_image_without(builds[i].path, test_stripped_sections),
					 builds[i].gpu, builds[i].lanes);
		uint64_t pcs[] = { MADE_WAVE_BIAS + test_function(made->code.objects.items[0].image,
								  "realigned")
							    ->range.start,
				   after_call(made, "crowded"), after_call(made, "3put"),
				   after_call(made, "UliE"), after_call(made, "exchange") };

		made->wave.sgprs[REG_STACK] = FIRST_STACK_POINTER;
		set_return_address(made, pcs[4]);
		for (size_t frame = 3; frame; frame--)
			run_to_call(made, pcs[frame]);
		made->wave.pc = stripped->wave.pc = pcs[0];
		assert_stack(made, pcs, COUNT_OF(pcs), FOUND_BY_CFI, STACK_COMPLETE);
		memcpy(stripped->wave.sgprs, made->wave.sgprs, sizeof(made->wave.sgprs));
		memcpy(stripped->vgprs, made->vgprs, sizeof(made->vgprs));
		memcpy(stripped->scratch, made->scratch, sizeof(made->scratch));
		assert_stack(stripped, pcs, COUNT_OF(pcs), FOUND_BY_PROLOGUE, STACK_COMPLETE);
	}
}

/* clang-format off */
#define SAVE_V40 0xdc704000, 0x00202800 /* scratch_store_dword off, v40, s32 */
#define CALL 0xbe9e1e04			/* s_swappc_b64 s[30:31], s[4:5] */
#define END 0xbf810000			/* s_endpgm */

static const uint32_t caller[] = {
	0xbe8021c1,		/* s_or_saveexec_b64 s[0:1], -1 */
	SAVE_V40,
	0xbefe0100,		/* s_mov_b64 exec, s[0:1] */
	0xd28a0028, 0x0001001e, /* v_writelane_b32 v40, s30, 0 */
	0xd28a0028, 0x0001021f, /* v_writelane_b32 v40, s31, 1 */
	0xb7200004,		/* s_addk_i32 s32, 4 */
	CALL, END,
};

static const uint32_t forgets_its_lanes[] = {
	SAVE_V40,
	0x7e500280,		/* v_mov_b32 v40, 0 */
	0x89fe6a7e,		/* s_andn2_b64 exec, exec, vcc */
	END,
};

static const uint32_t saves_nothing[] = { CALL, END };
/* clang-format on */

static uint64_t rewrite(struct code_image *image, const char *function, const uint32_t *code,
			size_t size)
{
	uint64_t start = test_function(image, function)->range.start;
	size_t room;

	memcpy((uint8_t *)code_image_bytes(image, start, &room), code, size);
	return MADE_WAVE_BIAS + start + size - sizeof(uint32_t);
}

/* Each is the last instruction of that function. */
struct ends {
	uint64_t leaf, caller, careless, kernel;
};

static struct made_wave *rewritten(struct ends *ends)
{
	struct code_image *image =
		test_image_without(CODE_OBJECT("gfx942-O2"), test_debug_sections);
	struct made_wave *made = made_wave_create(image, GFX942_VERSION, MAX_LANES);

	*ends = (struct ends){ rewrite(image, "drain", forgets_its_lanes,
				       sizeof(forgets_its_lanes)),
			       rewrite(image, "3put", caller, sizeof(caller)),
			       rewrite(image, "give_up", saves_nothing, sizeof(saves_nothing)),
			       after_call(made, "exchange") };
	made->wave.pc = ends->leaf;
	made->wave.sgprs[REG_STACK] = 4;
	set_return_address(made, ends->caller);
	return made;
}

TEST(a_return_address_is_found_in_lanes_that_may_not_have_been_saved)
{
	struct ends ends;
	MADE_WAVE *made = rewritten(&ends);

	made->wave.exec = 4;
	for (unsigned entered = 0; entered < 4; entered++) {
		for (unsigned lane = 0; lane < 2; lane++) {
			uint32_t word = (uint32_t)(ends.kernel >> 32 * lane);
			uint32_t stale = (uint32_t)(ends.caller >> 32 * lane);

			made->scratch[MAX_LANES + lane] = entered >> lane & 1 ? word : stale;
			made_wave_vgpr(made, 40)[lane] = entered >> lane & 1 ? 0 : word;
		}
		assert_stack(made, (uint64_t[]){ ends.leaf, ends.caller, ends.kernel }, 3,
			     FOUND_BY_PROLOGUE, STACK_COMPLETE);
	}
}

TEST(a_stack_that_ends_early_says_why)
{
	struct ends ends;
	MADE_WAVE *made = rewritten(&ends);

	made->slot.scratch.size = 0;
	assert_stack(made, (uint64_t[]){ ends.leaf, ends.caller }, 2, FOUND_BY_PROLOGUE,
		     STACK_NOT_SAVED);
	set_return_address(made, ends.careless);
	assert_stack(made, (uint64_t[]){ ends.leaf, ends.careless }, 2, FOUND_BY_PROLOGUE,
		     STACK_NO_RULE);
	set_return_address(made, ends.caller + 4);
	assert_stack(made, &ends.leaf, 1, FOUND_BY_PC, STACK_BAD_RETURN);
	made->wave.pc = 0;
	assert_stack(made, &made->wave.pc, 1, FOUND_BY_PC, STACK_NO_CODE);
	for (enum stack_end end = STACK_NO_CODE; end <= STACK_TOO_DEEP; end++)
		assert_non_null(stack_end_reason(end));
}

TEST(endless_recursion_stops_at_the_limit)
{
	struct ends ends;
	MADE_WAVE *made = rewritten(&ends);
	uint64_t pcs[STACK_DEPTH_LIMIT];

	for (size_t i = 0; i < STACK_DEPTH_LIMIT; i++) {
		pcs[i] = i ? ends.caller : ends.leaf;
		memcpy(&made->scratch[i * MAX_LANES], &ends.caller, sizeof(ends.caller));
	}
	made->wave.sgprs[REG_STACK] = 4 * (STACK_DEPTH_LIMIT - 1);
	assert_stack(made, pcs, STACK_DEPTH_LIMIT, FOUND_BY_PROLOGUE, STACK_TOO_DEEP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(later_generations_unwind_with_cfi_and_stripped),
		cmocka_unit_test(a_return_address_is_found_in_lanes_that_may_not_have_been_saved),
		cmocka_unit_test(a_stack_that_ends_early_says_why),
		cmocka_unit_test(endless_recursion_stops_at_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
