/* Takes any bytes as the host's notes with the memory that they refer to, as a dump's host facts,
 * as /proc/PID/maps, and as py-spy's output. */
#include "analyze/input/host_core.h"
#include "analyze/input/host_rename.h"
#include "schema/host/notes.h"
#include "schema/host/python.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

enum { MEMORY_START = 0x10000 };

static const struct file_search search = { .sysroot = "/nonexistent" };

/* A machine, then records of a type, a size and bytes. Type 0 is memory. */
static void try_core(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct dump dump = { .machine = cursor_u16(&input) };
	CLEANUP(facts_deinit) struct facts facts = { 0 }, renamed = { 0 };
	struct test_memory memory = { 0 };

	test_memory_add(&memory, 0, "", 0);
	while (cursor_left(&input)) {
		uint32_t type = cursor_u32(&input);
		struct cursor note = cursor_slice(&input, cursor_u16(&input));

		if (type)
			vec_push(&dump.notes, { "CORE", type, note.data, note.size });
		else if (memory.count < COUNT_OF(memory.parts))
			test_memory_add(&memory, MEMORY_START * memory.count, note.data, note.size);
	}

	CLEANUP(host_core_close_at)
	struct host_core *core = host_core_open(&dump, &memory.memory, NULL);

	host_core_describe(core, &facts);
	host_rename_frames(facts_cursor(&facts), &search, &renamed);
	free(dump.notes.items);
}

static void try_text(const char *text)
{
	CLEANUP(host_maps_deinit) struct host_maps maps = { 0 };
	CLEANUP(facts_deinit) struct facts facts = { 0 };

	error_destroy(host_maps_parse(text, &maps));
	vec_each(mapping, &maps.list)
		if (host_maps_find(&maps, mapping->end - 1) != mapping)
			abort();
	error_destroy(python_add_facts(text, &(struct host_threads){ 0 }, &facts));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);
	CLEANUP(facts_deinit) struct facts renamed = { 0 };

	try_core(data, size);
	try_text(text);
	host_rename_frames(cursor_over(data, size), &search, &renamed);
	return 0;
}
