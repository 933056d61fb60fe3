#include <elf.h>
#include <stdatomic.h>
#include <string.h>

#include "analyze/amdgpu/metadata/kernels.h"
#include "analyze/gpu/code_map.h"
#include "analyze/gpu/source.h"
#include "analyze/input/code_store.h"
#include "schema/base/parallel.h"
#include "tests/support/code_objects.h"
#include "tests/support/test.h"

#define IMAGE CLEANUP(code_image_destroy_at) struct code_image

static const struct source_frame *frame_of(struct code_image *image, const char *function)
{
	const struct source_frames *resolved =
		code_image_source(image, test_function(image, function)->range.start);

	return &resolved->frames.items[resolved->frames.count - 1];
}

TEST(other_files_are_refused)
{
	size_t size;
	AUTO_FREE uint8_t *bytes = test_file_bytes(CODE_OBJECT("gfx942-O2"), &size);
	struct code_image *image;

	assert_fails_with(code_image_create(xstrdup("not ELF"), 8, &image), "not an ELF file");
	assert_fails_with(code_image_borrow(bytes, sizeof(Elf64_Ehdr) + 8, &image), "code object");
	((Elf64_Ehdr *)(void *)bytes)->e_machine = EM_X86_64;
	assert_fails_with(code_image_borrow(bytes, size, &image), "not for a GPU");
}

TEST(symbols_are_found_by_name_and_address)
{
	IMAGE *image = test_image_open(CODE_OBJECT("gfx942-O2"));
	const struct code_symbol *kernel = code_image_symbol_named(image, "exchange");

	assert_int_equal(kernel->kind, SYMBOL_KERNEL);
	assert_ptr_equal(code_image_symbol_at(image, kernel->range.start + kernel->range.size - 1),
			 kernel);
	assert_int_equal(test_function(image, "3put")->kind, SYMBOL_FUNCTION);
	assert_int_equal(code_image_symbol_named(image, "_ZN3lib8callbackE")->kind, SYMBOL_DATA);
	assert_null(code_image_symbol_named(image, "exchang"));
	assert_null(code_image_symbol_at(image, 0));
}

TEST(kernels_are_known_even_without_sections)
{
	IMAGE *image = test_image_without(CODE_OBJECT("gfx1100-O2"), (const char *[]){ ".", NULL });
	const struct kernel_info *kernel =
		code_image_kernel(image, code_image_symbol_named(image, "exchange")->range.start);
	const uint32_t segment[] = { 0x1000, 0x7f00, 5 };
	struct test_memory memory = { 0 };
	uint64_t value = 0;

	assert_ptr_equal(code_image_kernel(
				 image, code_image_symbol_named(image, "exchange.kd")->range.start),
			 kernel);
	assert_string_equal(kernel->arguments.items[0].kind, "global_buffer");
	assert_false(kernel->arguments.items[1].is_hidden);
	assert_true(kernel->arguments.items[2].is_hidden);
	test_memory_add(&memory, 0x100, segment, sizeof(segment));
	assert_true(
		kernel_argument_read(&kernel->arguments.items[1], &memory.memory, 0x100, &value));
	assert_int_equal(value, 5);
	assert_false(
		kernel_argument_read(&kernel->arguments.items[2], &memory.memory, 0x100, &value));
}

TEST(functions_are_named_as_a_debugger_names_them)
{
	IMAGE *image = test_image_open(CODE_OBJECT("gfx942-O2"));
	IMAGE *lines = test_image_open(CODE_OBJECT("gfx950-lines"));
	IMAGE *bare = test_image_without(CODE_OBJECT("gfx942-O2"), test_debug_sections);

	assert_string_equal(frame_of(image, "drain")->name.full, "lib::Queue::drain<long>");
	assert_string_equal(frame_of(image, "realigned")->name.full,
			    "lib::(anonymous namespace)::realigned");
	assert_string_equal(frame_of(image, "UliE")->name.full,
			    "exchange::{lambda(int)#1}::operator()(int) const");
	assert_string_equal(frame_of(image, "3put")->file, "/src/calls.hip");
	assert_int_equal(frame_of(image, "3put")->line, 36);
	assert_string_equal(frame_of(lines, "drain")->name.scope, "lib::Queue");
	assert_string_equal(frame_of(bare, "drain")->name.full,
			    "void lib::Queue::drain<long>(long)");
	assert_null(frame_of(bare, "drain")->file);
}

TEST(an_inlined_frame_comes_before_its_call)
{
	IMAGE *image = test_image_open(CODE_OBJECT("gfx1200-O2"));
	struct address_range drain = test_function(image, "drain")->range;
	uint64_t address = drain.start;

	while (code_image_source(image, address)->frames.count < 2)
		assert_true(range_holds(drain, address += 4));

	const struct source_frame *frames = code_image_source(image, address)->frames.items;

	assert_string_equal(frames[0].name.full, "lib::peek<long>");
	assert_int_equal(frames[0].line, 11);
	assert_string_equal(frames[0].parameters.items[0].type, "const volatile long *");
	assert_int_equal(frames[1].line, 16);
}

TEST(a_small_structure_is_listed_by_member)
{
	static const struct parameter expected[] = {
		{ "handle.context", "void *", PARAMETER_POINTER, 8, NULL },
		{ "handle.team", "int", PARAMETER_SIGNED, 4, NULL },
		{ "bytes", "const unsigned long", PARAMETER_UNSIGNED, 8, NULL },
		{ "pe", "int", PARAMETER_SIGNED, 4, NULL },
		{ "turns", "int", PARAMETER_SIGNED, 4, NULL },
	};
	IMAGE *image = test_image_open(CODE_OBJECT("gfx942-O0"));
	const struct source_frame *put = frame_of(image, "3put");

	assert_int_equal(put->parameters.count, COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_string_equal(put->parameters.items[i].name, expected[i].name);
		assert_string_equal(put->parameters.items[i].type, expected[i].type);
		assert_int_equal(put->parameters.items[i].kind, expected[i].kind);
		assert_int_equal(put->parameters.items[i].size, expected[i].size);
	}
}

TEST(a_debug_file_must_be_of_the_same_build)
{
	IMAGE *image = test_image_without(CODE_OBJECT("gfx942-O2"), test_stripped_sections);

	assert_false(code_image_has_debug_info(image));
	assert_fails_with(
		code_image_add_debug_file(image, test_image_open(CODE_OBJECT("gfx942-O0"))),
		"another build");
	assert_ok(code_image_add_debug_file(image, test_image_open(CODE_OBJECT("gfx942-O2"))));
	assert_string_equal(frame_of(image, "3put")->name.full, "lib::put");
}

TEST(dwarf_that_names_another_file_is_left_alone)
{
	size_t size;
	AUTO_FREE uint8_t *bytes = test_file_bytes(CODE_OBJECT("gfx942-O2"), &size);
	IMAGE *split = test_image_open(CODE_OBJECT("gfx950-split"));
	IMAGE *linked = NULL;

	assert_null(code_image_lock_dwarf(split));
	assert_string_equal(frame_of(split, "3put")->name.base, "put");
	memcpy(must_exist(memmem(bytes, size, ".debug_str_offsets", strlen(".debug_str_offsets"))),
	       ".gnu_debugaltlink", sizeof(".gnu_debugaltlink"));
	assert_ok(code_image_borrow(bytes, size, &linked));
	assert_null(code_image_lock_dwarf(linked));
}

TEST(compressed_dwarf_is_read_and_the_file_is_unchanged)
{
	size_t size;
	AUTO_FREE uint8_t *bytes = test_file_bytes(CODE_OBJECT("gfx90a-dwarf4"), &size);
	AUTO_FREE uint8_t *copy = xmemdup(bytes, size);
	IMAGE *image = NULL;

	assert_ok(code_image_borrow(bytes, size, &image));
	assert_int_equal(frame_of(image, "3put")->line, 36);
	assert_memory_equal(bytes, copy, size);
}

TEST(memory_falls_back_on_read_only_segments)
{
	enum { LOW = 0x100000, HIGH = 0x200000 };
	IMAGE *image = test_image_open(CODE_OBJECT("gfx942-O2"));
	uint64_t entry = code_image_symbol_named(image, "exchange")->range.start;
	const uint32_t patched = 0x12345678;
	struct test_memory dump = { 0 };
	struct code_map map = { 0 };
	uint32_t words[2];
	size_t size;

	code_map_add(&map, image, HIGH, 2);
	code_map_add(&map, image, LOW, 1);
	test_memory_add(&dump, LOW + entry, &patched, sizeof(patched));

	struct code_memory memory = code_memory_over(&dump.memory, &map);

	assert_int_equal(code_map_find(&map, HIGH + entry)->id, 2);
	assert_null(code_map_find(&map, HIGH - 1));
	assert_true(memory_read(&memory.memory, LOW + entry, words, sizeof(words)));
	assert_int_equal(words[0], patched);
	assert_memory_equal(&words[1], code_image_bytes(image, entry + 4, &size), 4);
	assert_false(memory_read(
		&memory.memory,
		LOW + code_image_symbol_named(image, "_ZN3lib8callbackE")->range.start, words, 1));
	code_map_deinit(&map);
}

struct sharing {
	struct code_store store;
	atomic_uint loads, right;
};

static struct error *load_second_time(void *context, struct code_image **image)
{
	struct sharing *sharing = context;

	if (!sharing->loads++)
		return error_new("this copy is damaged");
	*image = test_image_open(CODE_OBJECT("gfx942-O0"));
	return NULL;
}

static void use_store(void *context, __attribute__((unused)) size_t index,
		      __attribute__((unused)) unsigned worker)
{
	struct sharing *sharing = context;
	struct code_image *image;
	CLEANUP(error_destroy_at)
	struct error *error = code_store_get(&sharing->store, 7, load_second_time, sharing, &image);

	sharing->right += !error && frame_of(image, "3put")->line == 36;
}

TEST(threads_share_one_image)
{
	struct sharing sharing = { .store.lock = PTHREAD_MUTEX_INITIALIZER };

	parallel_for(100, use_store, &sharing);
	assert_int_equal(sharing.loads, 2);
	assert_int_equal(sharing.right, 99);
	code_store_deinit(&sharing.store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(symbols_are_found_by_name_and_address),
		cmocka_unit_test(kernels_are_known_even_without_sections),
		cmocka_unit_test(functions_are_named_as_a_debugger_names_them),
		cmocka_unit_test(an_inlined_frame_comes_before_its_call),
		cmocka_unit_test(a_small_structure_is_listed_by_member),
		cmocka_unit_test(a_debug_file_must_be_of_the_same_build),
		cmocka_unit_test(dwarf_that_names_another_file_is_left_alone),
		cmocka_unit_test(compressed_dwarf_is_read_and_the_file_is_unchanged),
		cmocka_unit_test(memory_falls_back_on_read_only_segments),
		cmocka_unit_test(threads_share_one_image),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
