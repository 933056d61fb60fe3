/* Runs tests/code_objects/calls.hip on the stepper, and before each instruction compares the
 * unwinder's answers with the calls that were really made and the values that were passed. */
#include <elf.h>
#include <string.h>

#include "analyze/amdgpu/unwind/unwind.h"
#include "schema/base/bits.h"
#include "tests/support/code_objects.h"
#include "tests/support/test_machine.h"

enum { FIRST_PE = 4, QUEUE_OFFSET = 0x20000, KERNARG_OFFSET = 0x20100, VECTORS = 0x1000000 };
enum { CALL_LIMIT = 8, TURNS_IN_LAST_WAIT = 3 };

#define QUEUE (TEST_MEMORY_START + QUEUE_OFFSET)

struct run {
	struct memory memory;
	struct test_machine *machine;
	struct gpu_device device;
	struct gpu_dispatch dispatch;
	struct wave_slot slot;
	struct wave wave;
	size_t depth;
	struct {
		uint64_t return_address, lanes;
	} calls[CALL_LIMIT];
	/* Counts of what was seen. */
	size_t steps, deepest, by_cfi, by_prologue, asked, known, known_at_entry, changed,
		off_lanes, with_none_on;
};

static size_t read_machine(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct test_machine *machine = CONTAINER_OF(memory, struct run, memory)->machine;

	if (address - TEST_MEMORY_START <= TEST_MEMORY_SIZE - size) {
		memcpy(out, machine->memory + (address - TEST_MEMORY_START), size);
		return size;
	}

	unsigned row_size = 4 * machine->machine.lane_count;

	address -= VECTORS;
	if (address >= VECTOR_COUNT * row_size)
		return 0;
	memcpy(out,
	       (uint8_t *)test_vector(machine, (unsigned)address / row_size)->values +
		       address % row_size,
	       size);
	return size;
}

static void load(struct test_machine *machine, struct code_image *image)
{
	size_t size;
	const uint8_t *file = code_image_file(image, &size);
	const Elf64_Ehdr *header = (const void *)file;
	const Elf64_Phdr *segments = (const void *)(file + header->e_phoff);
	const struct code_symbol *callback = code_image_symbol_named(image, "_ZN3lib8callbackE");

	for (const Elf64_Phdr *at = segments; at < segments + header->e_phnum; at++)
		if (at->p_type == PT_LOAD)
			memcpy(machine->memory + at->p_vaddr, file + at->p_offset, at->p_filesz);

	const Elf64_Shdr *sections = (const void *)(file + header->e_shoff);

	assert_non_null(callback);
	for (const Elf64_Shdr *at = sections; at < sections + header->e_shnum; at++) {
		const Elf64_Rela *changes = (const void *)(file + at->sh_offset);

		for (size_t i = 0; at->sh_type == SHT_RELA && i < at->sh_size / sizeof(*changes);
		     i++) {
			uint64_t address = TEST_MEMORY_START + (uint64_t)changes[i].r_addend;

			assert_int_equal(ELF64_R_SYM(changes[i].r_info), 0);
			memcpy(machine->memory + changes[i].r_offset, &address, sizeof(address));
		}
	}
}

/* The descriptor says which registers the hardware fills, and they come in this order. */
static void launch(struct run *run, struct code_image *image)
{
	enum { PROPERTIES_OFFSET = 56, FLAT_SCRATCH_INIT = 5, KERNARG_POINTER = 3 };
	struct test_machine *machine = run->machine;
	uint64_t descriptor = code_image_symbol_named(image, "exchange.kd")->range.start;
	unsigned lanes = machine->machine.lane_count;
	unsigned properties = machine->memory[descriptor + PROPERTIES_OFFSET], next = 0;
	uint64_t arguments[] = { QUEUE, FIRST_PE },
		 scratch = TEST_MEMORY_START + TEST_SCRATCH_OFFSET;

	for (unsigned bit = 0; bit <= FLAT_SCRATCH_INIT; bit++) {
		if (!(properties >> bit & 1))
			continue;
		if (bit)
			test_set_pair(machine, next,
				      bit == KERNARG_POINTER ? TEST_MEMORY_START + KERNARG_OFFSET :
							       scratch);
		next += bit ? 2 : 4;
	}
	test_set_pair(machine, next, 0);
	memcpy(machine->memory + KERNARG_OFFSET, arguments, sizeof(arguments));
	test_set_vector(machine, 0, 0, 1, 0);
	for (unsigned number = 1; number < VECTOR_COUNT; number++)
		test_set_vector(machine, number, 0xbad00000 + number * 64, 1, 0);
	machine->machine.pc =
		TEST_MEMORY_START + code_image_symbol_named(image, "exchange")->range.start;
	run->dispatch = (struct gpu_dispatch){ .kernel_entry = machine->machine.pc,
					       .kernarg = TEST_MEMORY_START + KERNARG_OFFSET };
	run->slot = (struct wave_slot){ .vgprs = VECTORS,
					.agprs = VECTORS + FIRST_AGPR * 4 * lanes,
					.vgpr_count = FIRST_AGPR,
					.agpr_count = FIRST_AGPR,
					.sgpr_count = (uint16_t)ordinary_sreg_count(machine->isa),
					.lane_count = (uint8_t)lanes,
					.scratch = { scratch,
						     TEST_MEMORY_SIZE - TEST_SCRATCH_OFFSET } };
	run->wave = (struct wave){ .slot = &run->slot,
				   .device = &run->device,
				   .dispatch = &run->dispatch,
				   .existing_lanes = low_bits(lanes) };
	run->calls[0].lanes = low_bits(lanes);
}

/* False for the one parameter whose value the test does not know. */
static bool passed(const struct source_frame *frame, const char *name, bool gave_up, int64_t lane,
		   int64_t *value)
{
	int64_t target = FIRST_PE + lane;
	const struct {
		const char *name;
		int64_t value;
	} values[] = {
		{ "queue", QUEUE },
		{ "this", QUEUE },
		{ "word", QUEUE },
		{ "handle.context", QUEUE },
		{ "handle.team", target + 1 },
		{ "bytes", 64 },
		{ "pe", strcmp(frame->name.base, "exchange") ? target : FIRST_PE },
		{ "target", target },
		{ "turns", -target },
		{ "count", 3 - target },
		{ "wanted", gave_up ? INT64_C(1) << 40 : 3 - target },
	};

	for (size_t i = 0; i < COUNT_OF(values); i++)
		if (!strcmp(values[i].name, name))
			*value = values[i].value;
	return strcmp(name, "this") != 0 || strcmp(frame->name.base, "operator()") != 0;
}

static void check_argument(struct run *run, size_t frame, const struct source_frame *source,
			   const struct parameter *parameter, const struct argument *argument)
{
	uint64_t entered = run->calls[run->depth - frame].lanes;
	bool gave_up = run->machine->memory[QUEUE_OFFSET];
	int64_t expected = INT64_MIN;

	run->known++;
	run->with_none_on +=
		!run->wave.exec && !strcmp(parameter->name, "wanted") && argument->lanes == entered;
	run->known_at_entry += argument->is_entry_value;
	run->off_lanes += (argument->lanes & ~run->wave.exec) != 0;
	if (argument->lanes & ~entered)
		fail_msg("%lx: %s has lanes that did not enter", run->wave.pc, parameter->name);
	each_lane(lane, argument->lanes) {
		int64_t value =
			(int64_t)(argument->is_uniform ? argument->value : argument->values[lane]);

		if (!passed(source, parameter->name, gave_up, (int64_t)lane, &expected))
			return;
		if (!strcmp(parameter->name, "turns") && !argument->is_entry_value &&
		    value == expected + 3)
			run->changed++;
		else if (value != expected)
			fail_msg("%lx: %s of %s is %ld in lane %lu, not %ld",
				 run->wave.pc - TEST_MEMORY_START, parameter->name,
				 source->name.full, value, lane, expected);
	}
}

static void check_frame(struct run *run, struct unwinder *unwinder, const struct gpu_frame *frame,
			size_t index)
{
	struct argument argument;

	assert_int_equal(frame->pc,
			 index ? run->calls[run->depth + 1 - index].return_address : run->wave.pc);
	run->by_cfi += frame->found_by == FOUND_BY_CFI;
	run->by_prologue += frame->found_by == FOUND_BY_PROLOGUE;
	vec_each(source, &code_image_source(frame->code->image, frame->address)->frames) {
		run->asked += source->parameters.count;
		vec_each(parameter, &source->parameters)
			if (unwinder_argument(unwinder, index, parameter, &argument))
				check_argument(run, index, source, parameter, &argument);
	}
}

static void check_stack(struct run *run, struct unwinder *unwinder)
{
	run->wave.pc = run->machine->machine.pc;
	run->wave.exec = read_lane_mask(&run->machine->machine, SREG_EXEC).value;
	amdgpu_wave(&run->wave)->vcc = test_get_pair(run->machine, SREG_VCC);
	memcpy(run->wave.sgprs, run->machine->machine.sregs, sizeof(run->wave.sgprs));

	const struct gpu_stack *stack = unwind_wave(unwinder, &run->wave);

	if (stack->end != STACK_COMPLETE || stack->count != run->depth + 1)
		fail_msg("%lx: %zu frames of %zu: %s", run->wave.pc - TEST_MEMORY_START,
			 stack->count, run->depth + 1, stack_end_reason(stack->end));
	for (size_t i = 0; i < stack->count; i++)
		check_frame(run, unwinder, &stack->frames[i], i);
}

static enum step_result step(struct run *run)
{
	struct machine *machine = &run->machine->machine;
	struct instruction instruction;
	uint64_t pc = machine->pc;

	assert_true(instruction_decode(run->machine->isa, machine->lane_count,
				       run->machine->memory + (pc - TEST_MEMORY_START),
				       MAX_INSTRUCTION_SIZE, &instruction));

	enum step_result result = machine_step(machine, &run->machine->bus, &instruction);

	assert_in_range(result, STEP_NEXT, STEP_SLEEP);
	run->steps++;
	if (result == STEP_CALL) {
		assert_true(++run->depth < CALL_LIMIT);
		run->calls[run->depth].return_address = pc + instruction.size;
		run->calls[run->depth].lanes =
			read_lane_mask(&run->machine->machine, SREG_EXEC).value;
		run->deepest = MAX(run->deepest, run->depth);
	} else if (result == STEP_JUMP && machine->pc == run->calls[run->depth].return_address) {
		run->depth--;
	}
	return result;
}

/* Takes IMAGE. */
static struct run run_kernel(struct code_image *image, uint32_t gfx_target_version, unsigned lanes)
{
	struct run run = { .memory = { read_machine },
			   .device.vendor = &amdgpu_vendor,
			   .device.family = gpu_family_find(gfx_target_version) };
	struct code_map map = { 0 };

	run.machine = test_machine_create(run.device.family->isa, lanes);
	code_map_add(&map, image, TEST_MEMORY_START, 0);

	struct unwinder *unwinder = unwinder_create(&map, &run.memory);

	load(run.machine, image);
	launch(&run, image);
	for (unsigned turns = 0; turns < TURNS_IN_LAST_WAIT; turns += step(&run) == STEP_SLEEP)
		check_stack(&run, unwinder);
	assert_int_equal(run.deepest, 5);
	print_message("%zu steps; %zu of %zu values known, %zu as at entry\n", run.steps, run.known,
		      run.asked, run.known_at_entry);
	unwinder_destroy(unwinder);
	code_map_deinit(&map);
	code_image_destroy(image);
	free(run.machine);
	return run;
}

static const struct {
	const char *path;
	uint32_t gpu, lanes;
	bool is_optimised;
} builds[] = {
	{ CODE_OBJECT("gfx90a-O0"), 90010, 64, false },
	{ CODE_OBJECT("gfx942-O0"), 90402, 64, false },
	{ CODE_OBJECT("gfx90a-O2"), 90010, 64, true },
	{ CODE_OBJECT("gfx942-O2"), 90402, 64, true },
	{ CODE_OBJECT("gfx90a-dwarf4"), 90010, 64, true },
	{ CODE_OBJECT("gfx942-saved"), 90402, 64, true },
	{ CODE_OBJECT("gfx1030-O0"), 100300, 32, false },
	{ CODE_OBJECT("gfx1030-O2"), 100300, 32, true },
	{ CODE_OBJECT("gfx1100-O0"), 110000, 32, false },
	{ CODE_OBJECT("gfx1100-O2"), 110000, 32, true },
	{ CODE_OBJECT("gfx1200-O0"), 120000, 32, false },
	{ CODE_OBJECT("gfx1200-O2"), 120000, 32, true },
	{ CODE_OBJECT("gfx1100-wave64"), 110000, 64, true },
	{ CODE_OBJECT("gfx1250-O2"), 120500, 32, true },
};

TEST(with_debug_info_stacks_and_values_are_right)
{
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct run run =
			run_kernel(test_image_open(builds[i].path), builds[i].gpu, builds[i].lanes);

		assert_true(run.by_cfi > 10 * run.by_prologue);
		assert_true(run.known > run.asked / (builds[i].is_optimised ? 3 : 2));
		assert_true(run.known_at_entry > run.known / 2);
		assert_true(run.off_lanes);
		assert_true(builds[i].is_optimised || run.changed);
		assert_true(builds[i].is_optimised || run.with_none_on);
	}
}

TEST(without_cfi_stacks_and_values_are_right)
{
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		const char *const cfi[] = { ".debug_frame", ".eh_frame", NULL };
		struct run run = run_kernel(test_image_without(builds[i].path, cfi), builds[i].gpu,
					    builds[i].lanes);

		assert_int_equal(run.by_cfi, 0);
		assert_true(run.known > run.asked / 4);
	}
}

TEST(without_symbols_stacks_are_right)
{
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct run run =
			run_kernel(test_image_without(builds[i].path, test_stripped_sections),
				   builds[i].gpu, builds[i].lanes);

		assert_int_equal(run.by_cfi + run.asked, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_debug_info_stacks_and_values_are_right),
		cmocka_unit_test(without_cfi_stacks_and_values_are_right),
		cmocka_unit_test(without_symbols_stacks_are_right),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
