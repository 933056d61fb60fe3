#include <string.h>
#include <unistd.h>

#include "capture/memory/heap_block.h"
#include "capture/memory/live.h"
#include "fixtures/runtime/glibc_malloc.h"
#include "tests/support/test.h"

enum { SLOT_COUNT = 12, ROUNDS = 3000, SMALLEST = 2000, PYTHON_HEADER = 32, MARK = 0x5a };

struct buffer {
	uint8_t *block, *data;
	size_t size;
};

/* Half are laid out as a Python `bytes` is, and a few are large enough for a mapping each. */
static struct buffer make_buffer(uint64_t *seed)
{
	size_t size = SMALLEST + random_next(seed) % (random_next(seed) % 16 ? 30000 : 300000);
	size_t header = random_next(seed) % 2 * PYTHON_HEADER;
	uint8_t *block = glibc_malloc(header + size);

	memset(block, MARK, header + size);
	if (header)
		memcpy(block + 16, &size, sizeof(size));
	return (struct buffer){ block, block + header, size };
}

static bool is_in_use(struct live_memory *live, struct buffer buffer)
{
	return heap_block_is_in_use(&live->memory,
				    (struct address_range){ (uintptr_t)buffer.data, buffer.size });
}

/* A caller has checked the ELF header, which free() often overwrites. */
static bool starts_as_it_did(struct live_memory *live, struct buffer buffer)
{
	uint64_t word;

	return memory_read(&live->memory, (uintptr_t)buffer.data, &word, sizeof(word)) &&
	       word == UINT64_MAX / 0xff * MARK;
}

TEST(held_blocks_are_in_use_and_freed_ones_are_not)
{
	CLEANUP(live_memory_close) struct live_memory live = { 0 };
	struct buffer held[SLOT_COUNT];
	unsigned intact = 0;
	uint64_t seed = 1;

	assert_ok(live_memory_open(getpid(), &live));
	for (size_t i = 0; i < SLOT_COUNT; i++)
		held[i] = make_buffer(&seed);
	for (unsigned round = 0; round < ROUNDS; round++) {
		size_t first = random_next(&seed) % (SLOT_COUNT - 2);

		assert_ok(live_memory_refresh(&live));
		for (size_t i = 0; i < SLOT_COUNT; i++)
			assert_true(is_in_use(&live, held[i]));
		for (size_t i = first; i < first + 3; i++) {
			glibc_free(held[i].block);
			for (size_t freed = first; freed <= i; freed++) {
				if (starts_as_it_did(&live, held[freed])) {
					assert_false(is_in_use(&live, held[freed]));
					intact++;
				}
			}
		}
		for (size_t i = first; i < first + 3; i++)
			held[i] = make_buffer(&seed);
	}
	assert_true(intact > ROUNDS);
}

TEST(the_middle_of_a_block_is_not_one)
{
	CLEANUP(live_memory_close) struct live_memory live = { 0 };
	uint8_t *block = memset(glibc_malloc(4 * SMALLEST), 0, 4 * SMALLEST);

	assert_ok(live_memory_open(getpid(), &live));
	assert_false(is_in_use(&live, (struct buffer){ block, block + 64, SMALLEST }));
	assert_false(is_in_use(&live, (struct buffer){ block, block, SMALLEST }));
	glibc_free(block);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(held_blocks_are_in_use_and_freed_ones_are_not),
		cmocka_unit_test(the_middle_of_a_block_is_not_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
