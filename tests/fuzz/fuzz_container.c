/* Opens any bytes as a dump, and reads all that they claim to hold. */
#include "analyze/dump/reader.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/held_dump.h"

static struct error *discard(struct sink *sink, const void *data, size_t size)
{
	(void)sink, (void)data, (void)size;
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(dump_close_at) struct dump *dump = NULL;
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	uint8_t bytes[300];

	error_destroy(dump_open_bytes("input", xmemdup(data, size), size, &dump));
	if (!dump)
		return 0;

	struct memory *memory = dump_memory_use(reader, dump);
	uint64_t end = 0;

	vec_each(segment, &dump->segments) {
		if (segment->start < end || segment->start + segment->size <= segment->start)
			abort();
		end = segment->start + segment->size;
		memory->read(memory, segment->start, bytes, sizeof(bytes));
		memory->read(memory, end - 1, bytes, sizeof(bytes));
	}
	dump_host_pid(dump);
	error_destroy(dump_write_core(reader, &(struct sink){ discard }));
	free(dump_damage(dump));
	return 0;
}
