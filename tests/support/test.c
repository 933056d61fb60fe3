#include "tests/support/test.h"

#include <string.h>

#include "schema/base/bits.h"
#include "schema/base/map.h"

void assert_ok(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

void assert_fails_with(struct error *error, const char *text)
{
	const char *message = error ? error->message : "(no error)";

	if (!error || !strstr(message, text))
		fail_msg("wanted an error with \"%s\", got: %s", text, message);
	error_destroy(error);
}

uint64_t random_next(uint64_t *seed)
{
	return hash_mix(0x5eed, ++*seed);
}

static size_t read_parts(struct memory *base, uint64_t address, void *out, size_t size)
{
	const struct test_memory *memory = CONTAINER_OF(base, struct test_memory, memory);

	for (size_t i = 0; i < memory->count; i++) {
		struct address_range range = memory->parts[i].range;

		if (range_holds(range, address)) {
			size = MIN(size, range.size - (address - range.start));
			memcpy(out, (const char *)memory->parts[i].data + (address - range.start),
			       size);
			return size;
		}
	}
	return 0;
}

void test_memory_add(struct test_memory *memory, uint64_t address, const void *data, size_t size)
{
	assert_true(memory->count < COUNT_OF(memory->parts));
	memory->memory.read = read_parts;
	memory->parts[memory->count].range = (struct address_range){ address, size };
	memory->parts[memory->count++].data = data;
}
