/* Every cut and every flipped byte of a dump gives what is intact with a warning, or a refusal. */
#include "tests/support/sample_dump.h"
#include "tests/support/test.h"

struct outcome {
	bool is_refused, is_warned;
	size_t known; /* bytes of memory, facts and images */
};

/* Fails at any byte that is known and wrong. */
static size_t check_memory(struct memory *memory)
{
	static const uint64_t starts[] = { SAMPLE_COPIED, SAMPLE_IMAGE, SAMPLE_STREAM,
					   SAMPLE_HOLE,	  SAMPLE_ZEROS, SAMPLE_ZEROS + 4096 };
	uint8_t bytes[4096];
	size_t total = 0;

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		size_t known = memory->read(memory, starts[i], bytes, sizeof(bytes));

		for (size_t at = 0; at < known; at++)
			if (bytes[at] != sample_byte(starts[i] + at))
				fail_msg("wrong byte at %#zx", (size_t)starts[i] + at);
		total += known;
	}
	return total;
}

static size_t count_known(struct dump_memory *reader, const struct dump *dump)
{
	size_t known = check_memory(dump_memory_use(reader, dump)) + dump->facts.size;

	vec_each(image, &dump->images) {
		AUTO_FREE void *bytes = NULL;
		CLEANUP(error_destroy_at)
		struct error *error = dump_read_image(reader, image, &bytes);

		known += error ? 0 : image->size;
	}
	return known + dump_host_pid(dump);
}

static struct outcome try_reading(struct dump_memory *reader, const void *data, size_t size)
{
	CLEANUP(dump_close_at) struct dump *dump = NULL;
	CLEANUP(error_destroy_at)
	struct error *error = dump_open_bytes("x", xmemdup(data, size), size, &dump);

	if (error)
		return (struct outcome){ .is_refused = true };

	size_t known = count_known(reader, dump);

	dump_verify(reader);

	AUTO_FREE char *damage = dump_damage(dump);

	return (struct outcome){ .is_warned = damage, .known = known };
}

/* Returns how many cuts still gave something. */
static size_t check_cuts(struct buffer_sink file, size_t step)
{
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	size_t useful = 0;

	for (size_t size = 0; size < file.bytes.count; size += size < 1500 ? 1 : step) {
		struct outcome outcome = try_reading(reader, file.bytes.items, size);

		if (!outcome.is_refused && !outcome.is_warned)
			fail_msg("a cut at %zu of %zu went unnoticed", size, file.bytes.count);
		useful += outcome.known >= 100;
	}
	free(file.bytes.items);
	return useful;
}

static size_t check_flips(struct buffer_sink file, uint8_t mask)
{
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	size_t whole = try_reading(reader, file.bytes.items, file.bytes.count).known, useful = 0;

	for (size_t at = 0; at < file.bytes.count; at++) {
		file.bytes.items[at] ^= mask;

		struct outcome outcome = try_reading(reader, file.bytes.items, file.bytes.count);

		/* zstd has a few bits that mean nothing. */
		if (!outcome.is_refused && !outcome.is_warned && outcome.known != whole)
			fail_msg("a flip at %zu silently changed the answer", at);
		useful += outcome.is_warned && outcome.known >= 100;
		file.bytes.items[at] ^= mask;
	}
	free(file.bytes.items);
	return useful;
}

static struct buffer_sink one_frame(void)
{
	struct buffer_sink plain = sample_dump_write(true);
	struct buffer_sink file = compress_whole(plain.bytes.items, plain.bytes.count);

	free(plain.bytes.items);
	return file;
}

TEST(every_cut_is_noticed)
{
	assert_true(check_cuts(sample_dump_write(false), 1) > 200);
	assert_true(check_cuts(sample_dump_write(true), 61) > 200);
	check_cuts(one_frame(), 1);
}

TEST(no_flip_changes_the_answer_silently)
{
	assert_true(check_flips(sample_dump_write(false), 0xff) > 200);
	check_flips(sample_dump_write(false), 0x01);
	check_flips(sample_dump_write(false), 0x04);
	check_flips(one_frame(), 0xff);
}

TEST(an_unread_frame_is_checked_and_left_out_of_a_rewritten_core)
{
	enum { SIZE = 1 << 20, START = 0x100000 };
	AUTO_FREE uint64_t *words = xmalloc(SIZE);
	CLEANUP(dump_contents_deinit) struct dump_contents contents = { 0 };
	CLEANUP(dump_memory_destroy_at) struct dump_memory *reader = dump_memory_create();
	struct buffer_sink file = buffer_sink_empty(), core = buffer_sink_empty();
	uint64_t seed = 0;

	for (size_t i = 0; i < SIZE / sizeof(*words); i++)
		words[i] = random_next(&seed);
	vec_push(&contents.ranges, { .start = START, .size = SIZE, .data = words });
	assert_ok(dump_write(&contents, &file.sink, NULL));
	file.bytes.items[300000] ^= 1;

	CLEANUP(dump_close_at) struct dump *dump = open_written(file);

	assert_null(dump_damage(dump));
	dump_memory_use(reader, dump);
	assert_ok(dump_write_core(reader, &core.sink));

	CLEANUP(dump_close_at) struct dump *rewritten = open_written(core);
	AUTO_FREE char *damage = dump_damage(dump);

	assert_string_equal(damage, "1 of its 10 compressed frames is damaged");
	assert_int_equal(rewritten->segments.count, 2);
	assert_int_equal(rewritten->segments.items[0].size, 256 << 10);
	assert_int_equal(rewritten->segments.items[1].start, START + (384 << 10));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_cut_is_noticed),
		cmocka_unit_test(no_flip_changes_the_answer_silently),
		cmocka_unit_test(an_unread_frame_is_checked_and_left_out_of_a_rewritten_core),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
