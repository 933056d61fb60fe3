#include <elf.h>

#include "schema/host/notes.h"
#include "schema/host/python.h"
#include "schema/host/unwind.h"
#include "tests/support/test.h"

TEST(mappings_are_classed)
{
	static const struct {
		const char *permissions, *path;
		enum mapping_kind kind;
	} cases[] = {
		{ "rw-s", "/dev/dri/renderD128", MAPPING_GPU },
		{ "---s", "/dev/dri/renderD129", MAPPING_GPU },
		{ "rw-s", "/dev/kfd", MAPPING_GPU_CONTROL },
		{ "rw-p", "", MAPPING_ANONYMOUS },
		{ "---p", "", MAPPING_RESERVED },
		{ "---p", "/usr/lib/libm.so", MAPPING_RESERVED },
		{ "-w-s", "/dev/infiniband/uverbs0", MAPPING_DEVICE },
		{ "rw-s", "/sys/devices/pci0000:00/0000:00:01.0/resource0", MAPPING_DEVICE },
		{ "rw-s", "/dev/mem", MAPPING_DEVICE },
		{ "rw-s", "anon_inode:[vfio-device]", MAPPING_DEVICE },
		{ "r--p", "[vvar]", MAPPING_DEVICE },
		{ "r-xp", "[vdso]", MAPPING_VDSO },
		{ "rw-p", "[stack]", MAPPING_ANONYMOUS },
		{ "rw-s", "/dev/zero (deleted)", MAPPING_ANONYMOUS },
		{ "rw-s", "/dev/shm/heap", MAPPING_FILE },
		{ "r-xp", "/home/a b/dev/kfd", MAPPING_FILE },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		CLEANUP(host_maps_deinit) struct host_maps maps = { 0 };
		AUTO_FREE char *line = xasprintf("1000-3000 %s 00002000 00:06 512     %s\n",
						 cases[i].permissions, cases[i].path);

		assert_ok(host_maps_parse(line, &maps));
		assert_int_equal(host_maps_find(&maps, 0x2fff)->kind, cases[i].kind);
		assert_null(host_maps_find(&maps, 0x3000));
	}
}

TEST(a_list_that_changed_while_it_was_read_stays_disjoint)
{
	CLEANUP(host_maps_deinit) struct host_maps maps = { 0 };

	assert_ok(host_maps_parse("1000-4000 rw-p 0 00:00 0\n"
				  "2000-5000 r--p 1000 08:01 7 /my lib.so (deleted)\n",
				  &maps));
	assert_int_equal(maps.list.items[0].end, 0x2000);
	assert_string_equal(maps.list.items[1].path, "/my lib.so");
	assert_true(maps.list.items[1].is_deleted);
	assert_fails_with(host_maps_parse("1000-2000 rw-p 0 00:00 0\nrubbish\n", &maps), "line 2");
}

static struct host_state random_state(uint16_t machine, uint64_t *seed)
{
	struct host_state state = { .threads = { .arch = host_arch_of(machine), .pid = 70 },
				    .program = "app" };

	for (pid_t tid = 70; tid < 75; tid++) {
		struct host_thread *thread = vec_push(&state.threads.list, { .tid = tid });

		for (size_t slot = 0; slot < state.threads.arch->slot_count; slot++)
			thread->slots[slot] = random_next(seed);
	}
	state.threads.list.items[0].signal = SIGBUS;
	state.threads.list.items[0].signal_info =
		(siginfo_t){ .si_signo = SIGBUS, .si_code = BUS_ADRERR };
	memcpy(vec_extend(&state.auxv, 16), (uint64_t[]){ AT_ENTRY, 0x1040 }, 16);
	assert_ok(host_maps_parse("1000-3000 r-xp 5000 08:01 7 /app\n", &state.files));
	return state;
}

TEST(notes_read_back_on_any_machine)
{
	/* The sizes of the kernel's struct elf_prstatus. */
	static const struct {
		uint16_t machine, status_size;
	} cases[] = { { EM_X86_64, 336 }, { EM_AARCH64, 392 }, { EM_PPC64, 504 } };
	uint64_t seed = 1;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		CLEANUP(host_state_deinit)
		struct host_state state = random_state(cases[i].machine, &seed), read;
		CLEANUP(host_notes_deinit) struct host_notes notes = host_notes_write(&state);

		assert_int_equal(notes.list.items[1].size, cases[i].status_size);
		assert_ok(host_notes_read(cases[i].machine, notes.list.items, notes.list.count,
					  &read));
		assert_int_equal(read.threads.list.count, 5);
		assert_memory_equal(read.threads.list.items[4].slots,
				    state.threads.list.items[4].slots,
				    sizeof(uint64_t[HOST_SLOT_LIMIT]));
		assert_true(host_thread_faulted(&read.threads.list.items[0]));
		assert_int_equal(host_state_auxv(&read, AT_ENTRY), 0x1040);
		assert_int_equal(read.files.list.items[0].offset, 0x5000);
		assert_string_equal(read.files.list.items[0].path, "/app");
	}
}

TEST(a_cut_note_is_reported_and_costs_only_itself)
{
	uint64_t seed = 2;
	CLEANUP(host_state_deinit) struct host_state state = random_state(EM_X86_64, &seed);
	CLEANUP(host_notes_deinit) struct host_notes notes = host_notes_write(&state);

	vec_each(note, &notes.list) {
		size_t size = note->size;

		for (note->size = 0; note->type != NT_AUXV && note->size + 8 < size; note->size++) {
			CLEANUP(host_state_deinit) struct host_state read;

			assert_fails_with(host_notes_read(EM_X86_64, notes.list.items,
							  notes.list.count, &read),
					  note->type == NT_FILE ? "damaged" : "too short");
			assert_int_equal(read.threads.list.count, 5 - (note->type == NT_PRSTATUS));
		}
		note->size = size;
	}
}

/* Code in no module, as a JIT compiler makes it. */
static struct host_stack unwind_records(uint16_t machine, const uint64_t records[4])
{
	const struct host_arch *arch = host_arch_of(machine);
	static const struct host_modules no_modules;
	struct host_thread thread = { .known_slots = UINT64_MAX };
	struct test_memory memory = { 0 };
	CLEANUP(host_unwinder_deinit)
	struct host_unwinder unwinder = { .arch = arch,
					  .modules = &no_modules,
					  .memory = &memory.memory };

	test_memory_add(&memory, 0x8000, records, 4 * sizeof(*records));
	thread.slots[arch->pc_slot] = 0x100000;
	thread.slots[host_arch_slot(arch, arch->stack_pointer)] = 0x7ff0;
	thread.slots[host_arch_slot(arch, arch->frame_pointer)] = 0x8000;
	return host_unwind(&unwinder, &thread);
}

TEST(frame_pointers_are_followed_and_a_loop_ends)
{
	static const uint16_t machines[] = { EM_X86_64, EM_AARCH64 };

	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		CLEANUP(host_stack_deinit)
		struct host_stack stack = unwind_records(
			machines[i], (uint64_t[]){ 0x8010, 0x200000, 0x8000, 0x300000 });

		assert_int_equal(stack.frames.count, 3);
		assert_int_equal(stack.frames.items[2].pc, 0x300000);
		assert_string_equal(stack.frames.items[2].found_by, "frame pointer");
		assert_string_equal(stack.end_reason, "the code has no call frame information");
	}
}

TEST(python_threads_are_matched_by_their_pthread)
{
	static const char json[] =
		"[{\"frames\": [{\"name\": \"a\\\"]}\\u001b\\n\", \"locals\": null, \"filename\": \"f.py\","
		" \"line\": 7}], \"os_thread_id\": 1, \"thread_id\": 4096, \"owns_gil\": true}]\n";
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	struct host_thread thread = { .tid = 70 };
	struct host_threads threads = { host_arch_of(EM_X86_64), 70, { &thread, 1, 1 }, false };
	struct fact fact;
	int64_t tid = 0;

	thread.slots[threads.arch->thread_pointer_slot] = 4096;
	for (int length = 0; length < (int)sizeof(json) - 2; length++) {
		AUTO_FREE char *cut = xasprintf("%.*s", length, json);

		assert_fails_with(python_add_facts(cut, &threads, &facts), "not a list");
	}
	assert_ok(python_add_facts(json, &threads, &facts));

	struct cursor rows = facts_cursor(&facts);

	assert_true(facts_next(&rows, &fact));
	assert_string_equal(fact_text(&fact, "function"), "a\"]}\033\n");
	fact_integer(&fact, "tid", &tid);
	assert_int_equal(tid, 70);
	assert_false(facts_next(&rows, &fact));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(mappings_are_classed),
		cmocka_unit_test(a_list_that_changed_while_it_was_read_stays_disjoint),
		cmocka_unit_test(notes_read_back_on_any_machine),
		cmocka_unit_test(a_cut_note_is_reported_and_costs_only_itself),
		cmocka_unit_test(frame_pointers_are_followed_and_a_loop_ends),
		cmocka_unit_test(python_threads_are_matched_by_their_pthread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
