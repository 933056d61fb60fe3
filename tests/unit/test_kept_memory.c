#include <sys/mman.h>
#include <unistd.h>

#include "capture/memory/host_reads.h"
#include "capture/memory/windows.h"
#include "schema/amdgpu/wave.h"
#include "tests/support/test.h"

enum { HOST, HEAP, RESERVED, SHARED, PAGE_COUNT };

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
	/* As libibverbs does to registered pages, and the GPU runtime to pinned ones. */
	madvise(pages, PAGE_BYTES, MADV_DONTFORK);
	mprotect(pages + RESERVED * PAGE_BYTES, PAGE_BYTES, PROT_NONE);
	assert_ok(live_memory_open(getpid(), &fixture->live));
	live_memory_find_devices(&fixture->live);
	copies_init(&fixture->copies, &fixture->live);
	copies_set_symmetric_heap(&fixture->copies, (struct address_range){ page(fixture, HEAP) - 8,
									    PAGE_BYTES + 16 });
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
	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, HEAP)), OWNER_GPU);
	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, RESERVED)), OWNER_NONE);
	assert_int_equal(live_owner_at(&fixture.live, page(&fixture, SHARED)), OWNER_SHARED);
	assert_int_equal(live_owner_at(&fixture.live, 0), OWNER_NONE);
}

TEST(a_page_that_was_read_early_joins_the_symmetric_heap)
{
	FIXTURE(fixture);
	struct address_range word = { page(&fixture, HOST), 8 };

	assert_true(memory_read(&fixture.view.memory, word.start, &(uint8_t){ 0 }, 1));
	copies_set_symmetric_heap(&fixture.copies, range_pages(word));
	view_keep_lines(&fixture.view, word, OWNER_GPU);
	assert_kept(&fixture, "0+64 ");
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

	view_keep_lines(&fixture.view, (struct address_range){ page(&fixture, HEAP) - 100, 165 },
			OWNER_GPU);
	assert_kept(&fixture, "4096+128 ");
}

TEST(reads_outside_gpu_memory_are_only_listed)
{
	FIXTURE(fixture);
	CLEANUP(ranges_deinit) struct ranges others = { 0 };
	uint64_t word;

	fixture.view.other_reads = &others;
	assert_true(memory_read(&fixture.view.memory, page(&fixture, HEAP) - 3, &word, 8));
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
	assert_false(memory_read(&fixture.view.memory, page(&fixture, HEAP), &byte, 1));
	assert_true(fixture.view.over_budget);
}

static void set_pointer(struct wave *wave, unsigned sgpr, uint64_t address)
{
	memcpy(&wave->sgprs[sgpr], &address, sizeof(address));
}

TEST(host_bytes_are_kept_only_if_the_wait_depends_on_them)
{
	static const uint32_t code[] = {
		0xc0060100, 0, /* s_load_dwordx2 s[4:5], s[0:1]: where the flag is */
		0xbf8cc07f,    /* s_waitcnt */
		0xc0030182, 0, /* s_load_dword s6, s[4:5] glc: the flag */
		0xc00201c1, 0, /* s_load_dword s7, s[2:3]: never used */
		0xbf8cc07f,    /* s_waitcnt */
		0xbf068706,    /* s_cmp_eq_u32 s6, 7 */
		0xbf84fff6,    /* s_cbranch_scc0 to the start */
		0xbf810000,    /* s_endpgm */
	};
	FIXTURE(fixture);
	const struct gpu_device device = { .vendor = &amdgpu_vendor,
					   .family = gpu_family_find(90402) };
	const struct wave_slot slot = { .sgpr_count = 32, .lane_count = 64 };
	struct wave wave = { &slot, &device, .pc = page(&fixture, HEAP), .exec = 1 };
	uint64_t flag = page(&fixture, HOST) + 200;
	CLEANUP(ranges_deinit) struct ranges reads = { 0 };
	CLEANUP(host_reads_deinit) struct host_reads trials = { .view = &fixture.view };
	CLEANUP(replayer_destroy_at)
	struct replayer *replayer = replayer_create(&fixture.view.memory);

	memcpy(fixture.pages + HEAP * PAGE_BYTES, code, sizeof(code));
	memcpy(fixture.pages + 16, &flag, sizeof(flag));
	set_pointer(&wave, 0, page(&fixture, HOST) + 16);
	set_pointer(&wave, 2, page(&fixture, HOST) + 100);
	fixture.view.other_reads = &reads;

	const struct replay_result *result = replay_wave(replayer, &wave);

	fixture.view.other_reads = NULL;
	assert_int_equal(result->state, WAVE_WAITING);
	ranges_merge(&reads);
	assert_int_equal(reads.list.count, 3);
	keep_needed_reads(&trials, &wave, result, &reads);
	assert_kept(&fixture, "16+8 200+4 4096+64 ");
}

TEST(only_pointers_into_gpu_memory_get_windows)
{
	FIXTURE(fixture);
	uint32_t vgprs[2][MAX_LANES] = { 0 };
	const struct wave_slot slot = {
		.vgprs = (uintptr_t)vgprs, .vgpr_count = 2, .sgpr_count = 8, .lane_count = 64
	};
	const struct gpu_device device = { .vendor = &amdgpu_vendor };
	struct wave wave = { &slot, &device, .exec = 0x30 };
	struct windows windows = {
		{ 0, UINT64_MAX }, .after = 64, .pages_left = 8, .waves_left = 1
	};

	for (unsigned kind = 0; kind < PAGE_COUNT; kind++)
		set_pointer(&wave, 2 * kind, page(&fixture, kind) + 128);
	for (unsigned lane = 4; lane < 7; lane++) {
		uint64_t pointer = page(&fixture, HEAP) + 512 * lane;

		vgprs[0][lane] = (uint32_t)pointer;
		vgprs[1][lane] = (uint32_t)(pointer >> 32);
	}
	keep_windows(&windows, &fixture.view, &wave);
	assert_kept(&fixture, "4224+128 6144+128 6656+128 ");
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
		cmocka_unit_test(a_page_that_was_read_early_joins_the_symmetric_heap),
		cmocka_unit_test(a_reservation_is_never_read),
		cmocka_unit_test(a_page_is_read_once),
		cmocka_unit_test(windows_stop_at_the_hosts_memory),
		cmocka_unit_test(reads_outside_gpu_memory_are_only_listed),
		cmocka_unit_test(a_budget_counts_only_new_pages),
		cmocka_unit_test(host_bytes_are_kept_only_if_the_wait_depends_on_them),
		cmocka_unit_test(only_pointers_into_gpu_memory_get_windows),
		cmocka_unit_test(merging_keeps_the_same_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
