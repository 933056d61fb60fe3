#include <sqlite3.h>

#include "analyze/db/allocator.h"
#include "schema/base/bits.h"
#include "tests/support/test.h"

enum { BLOCK_COUNT = 500, CHANGE_COUNT = 20000 };

/* Each block is full of its own number, so one that overlaps another shows. */
TEST(blocks_of_all_sizes_keep_their_contents)
{
	static struct {
		uint16_t *words;
		size_t count;
	} blocks[BLOCK_COUNT];
	uint64_t seed = 1;

	allocator_install();
	for (int change = 0; change < CHANGE_COUNT; change++) {
		uint16_t number = (uint16_t)(random_next(&seed) % BLOCK_COUNT);
		size_t count = random_next(&seed) % (change % 2 ? 40 : 8000), size = 2 * count;
		uint16_t *words = sqlite3_realloc64(blocks[number].words, size);
		size_t kept = MIN(count, blocks[number].count), wrong = 0;

		assert_true(sqlite3_msize(words) >= size && (uintptr_t)words % 8 == 0);
		for (size_t i = 0; i < count; i++) {
			wrong += i < kept && words[i] != number;
			words[i] = number;
		}
		assert_int_equal(wrong, 0);
		blocks[number].words = words;
		blocks[number].count = count;
	}
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		sqlite3_free(blocks[i].words);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_of_all_sizes_keep_their_contents),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
