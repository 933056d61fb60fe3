#include <sys/mman.h>
#include <unistd.h>

#include "capture/memory/copies.h"
#include "tests/support/test.h"

enum { HOST, PINNED, RESERVED, SHARED, PAGE_COUNT };

/* This process, with one page of each kind in a row, filled with the byte 7. */
struct fixture {
	uint8_t *pages;
	struct live_memory live;
	struct copies copies;
	struct view view;
	struct dump_contents contents;
};

static uint64_t page(const struct fixture *fixture, unsigned number)
{
	return (uintptr_t)fixture->pages + number * PAGE_BYTES;
}

static void fixture_init(struct fixture *fixture)
{
	const int access = PROT_READ | PROT_WRITE;
	uint8_t *pages =
		mmap(NULL, PAGE_COUNT * PAGE_BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	*fixture = (struct fixture){ .pages = pages };
	assert_ptr_not_equal(mmap(pages + SHARED * PAGE_BYTES, PAGE_BYTES, access,
				  MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			     MAP_FAILED);
	memset(pages, 7, PAGE_COUNT * PAGE_BYTES);
	madvise(pages + PINNED * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK);
	mprotect(pages + RESERVED * PAGE_BYTES, PAGE_BYTES, PROT_NONE);
	assert_ok(live_memory_open(getpid(), &fixture->live));
	live_memory_read_flags(&fixture->live);
	copies_init(&fixture->copies, &fixture->live);
	view_init(&fixture->view, &fixture->copies);
}

static void fixture_deinit(struct fixture *fixture)
{
	dump_contents_deinit(&fixture->contents);
	copies_deinit(&fixture->copies);
	live_memory_close(&fixture->live);
	munmap(fixture->pages, PAGE_COUNT * PAGE_BYTES);
}

#define FIXTURE(name)                                \
	CLEANUP(fixture_deinit) struct fixture name; \
	fixture_init(&(name))

/* EXPECTED lists "offset+size " for each run of bytes. */
static void assert_kept(struct fixture *fixture, const char *expected)
{
	CLEANUP(ranges_deinit) struct ranges runs = { 0 };
	char text[256] = "";

	copies_list_kept(&fixture->copies, &fixture->contents);
	vec_each(range, &fixture->contents.ranges)
		ranges_add(&runs,
			   (struct address_range){ range->start - page(fixture, 0), range->size });
	vec_each(run, &runs.list)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%d+%d ",
			 (int)run->start, (int)run->size);
	assert_string_equal(text, expected);
}

TEST(pages_have_owners)
{
	FIXTURE(fixture);

	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, HOST)), OWNER_HOST);
	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, PINNED)), OWNER_GPU);
	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, RESERVED)), OWNER_NONE);
	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, SHARED)), OWNER_SHARED);
	assert_int_equal(live_owner_at(&fixture.live, 0), OWNER_NONE);
}

TEST(a_reservation_is_never_read)
{
	FIXTURE(fixture);
	struct memory *memory = &fixture.live.memory;
	uint8_t bytes[3 * PAGE_BYTES];

	assert_int_equal(memory->read(memory, page(&fixture, HOST) + 5, bytes, sizeof(bytes)),
			 2 * PAGE_BYTES - 5);
	assert_int_equal(bytes[2 * PAGE_BYTES - 6], 7);
	assert_int_equal(memory->read(memory, UINT64_MAX - 3, bytes, 8), 0);
}

TEST(a_page_is_read_once)
{
	FIXTURE(fixture);
	struct ranges wanted = { 0 };
	uint8_t byte;

	assert_true(memory_read(&fixture.view.memory, page(&fixture, HOST), &byte, 1));
	fixture.pages[9] = 8;
	ranges_add(&wanted,
		   (struct address_range){ page(&fixture, HOST) + 9, 4 * PAGE_BYTES - 10 });
	copies_keep_ranges(&fixture.copies, &wanted);
	ranges_deinit(&wanted);
	assert_kept(&fixture, "9+8183 12288+4095 ");
	assert_int_equal(*(const uint8_t *)fixture.contents.ranges.items[0].data, 7);
}

TEST(windows_stop_at_the_hosts_memory)
{
	FIXTURE(fixture);

	view_keep_lines(&fixture.view, (struct address_range){ page(&fixture, PINNED) - 100, 165 },
			OWNER_GPU);
	assert_kept(&fixture, "4096+128 ");
}

TEST(reads_outside_gpu_memory_are_only_listed)
{
	FIXTURE(fixture);
	CLEANUP(ranges_deinit) struct ranges others = { 0 };
	uint64_t word;

	fixture.view.other_reads = &others;
	assert_true(memory_read(&fixture.view.memory, page(&fixture, PINNED) - 3, &word, 8));
	assert_int_equal(others.list.count, 1);
	assert_int_equal(others.list.items[0].size, 3);
	assert_kept(&fixture, "4096+64 ");
}

TEST(a_budget_counts_only_new_pages)
{
	FIXTURE(fixture);
	atomic_long budget = 1;
	uint8_t byte;

	fixture.view.budget = &budget;
	assert_false(memory_read(&fixture.view.memory, page(&fixture, RESERVED), &byte, 1));
	assert_true(memory_read(&fixture.view.memory, page(&fixture, HOST), &byte, 1));
	assert_true(memory_read(&fixture.view.memory, page(&fixture, HOST) + 99, &byte, 1));
	assert_false(fixture.view.over_budget);
	assert_false(memory_read(&fixture.view.memory, page(&fixture, PINNED), &byte, 1));
	assert_true(fixture.view.over_budget);
}

TEST(merging_keeps_the_same_addresses)
{
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		CLEANUP(ranges_deinit) struct ranges ranges = { 0 };
		uint64_t added = 0, merged = 0, previous_end = 0;

		for (int i = 0; i < 6; i++) {
			struct address_range range = { 1 + random_next(&seed) % 50,
						       random_next(&seed) % 9 };

			ranges_add(&ranges, range);
			added |= ((UINT64_C(1) << range.size) - 1) << range.start;
		}
		ranges_merge(&ranges);
		vec_each(range, &ranges.list) {
			assert_true(range->start > previous_end);
			previous_end = range_end(*range);
			merged |= ((UINT64_C(1) << range->size) - 1) << range->start;
		}
		assert_int_equal(merged, added);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pages_have_owners),
		cmocka_unit_test(a_reservation_is_never_read),
		cmocka_unit_test(a_page_is_read_once),
		cmocka_unit_test(windows_stop_at_the_hosts_memory),
		cmocka_unit_test(reads_outside_gpu_memory_are_only_listed),
		cmocka_unit_test(a_budget_counts_only_new_pages),
		cmocka_unit_test(merging_keeps_the_same_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
