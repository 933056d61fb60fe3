/* Dumps sent as text through a launcher's output. */
#include "analyze/dump/log_reader.h"
#include "schema/dump/log_writer.h"
#include "tests/support/sample_dump.h"
#include "tests/support/test.h"

#define LOG CLEANUP(dump_log_deinit) struct dump_log

enum { LINE = 256, MARKER = 14, NEEDED = 251, RANKS = 40, DATA_SIZE = 3000 };

static char *log_of(const char *name, const void *data, size_t size)
{
	struct buffer_sink text = buffer_sink_empty();
	CLEANUP(log_writer_destroy_at)
	struct log_writer *writer = log_writer_create(&text.sink, name);
	struct sink *sink = log_writer_sink(writer);

	assert_ok(sink->write(sink, data, size / 3));
	assert_ok(sink->write(sink, (const char *)data + size / 3, size - size / 3));
	assert_ok(log_writer_finish(writer));
	vec_push(&text.bytes, 0);
	return (char *)text.bytes.items;
}

static struct dump_log parse(const char *text)
{
	struct dump_log log;

	assert_ok(dump_log_parse(text, strlen(text), &log));
	return log;
}

TEST(any_size_comes_back)
{
	uint8_t data[2600];

	sample_source.read(&sample_source, 0, data, sizeof(data));
	for (size_t size = 0; size < sizeof(data); size += size % 160 == 1 ? 158 : 1) {
		AUTO_FREE char *text = log_of("../a/b", data, size);
		LOG log = parse(text);

		assert_int_equal(strlen(text) % LINE, 0);
		assert_int_equal(log.dumps.count, 1);
		assert_string_equal(log.dumps.items[0].name, ".._a_b");
		assert_null(log.dumps.items[0].damage);
		assert_int_equal(log.dumps.items[0].size, size);
		assert_memory_equal(log.dumps.items[0].data, data, size);
	}
}

struct launcher {
	const char *prefix; /* a format for the rank */
	const char *newline;
	bool splits_lines;
};

static void forward(FILE *out, struct launcher launcher, size_t rank, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (!i || text[i - 1] == '\n')
			fprintf(out, launcher.prefix, rank);
		if (text[i] == '\n')
			fputs(launcher.newline, out);
		else
			fputc(text[i], out);
	}
}

static char *interleave(struct launcher launcher, char *const logs[RANKS], uint64_t seed)
{
	size_t sent[RANKS] = { 0 }, size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	fputs("\xef\xbb\xbf", out);
	for (size_t left = RANKS * strlen(logs[0]); left; left -= size) {
		size_t rank = random_next(&seed) % RANKS;

		size = launcher.splits_lines ? LINE + random_next(&seed) % 600 : LINE;
		size = strnlen(logs[rank] + sent[rank], size);
		forward(out, launcher, rank, logs[rank] + sent[rank], size);
		sent[rank] += size;
		if (random_next(&seed) % 4 == 0)
			fputs("step 7; loss 0.2, mail root@node1\n\n", out);
	}
	fclose(out);
	return text;
}

TEST(ranks_survive_their_launchers)
{
	static const struct launcher launchers[] = {
		{ "", "\n", false },
		{ "", "\n", true },
		{ "%zu: ", "\n", false },
		{ "node%zu: ", "\r\n", true },
		{ "[1,%zu]<stdout>:", "\n", true },
		{ "[prterun-node-99@1,%zu]<stdout>: ", "\r\n", true },
	};
	char names[RANKS][8];
	uint8_t data[RANKS][DATA_SIZE];
	char *logs[RANKS];
	uint64_t seed = 0;

	for (size_t rank = 0; rank < RANKS; rank++) {
		for (size_t i = 0; i < DATA_SIZE; i++)
			data[rank][i] = (uint8_t)random_next(&seed);
		snprintf(names[rank], sizeof(names[rank]), "pe%zu", rank);
		logs[rank] = log_of(names[rank], data[rank], DATA_SIZE);
	}
	for (size_t round = 0; round < 2 * COUNT_OF(launchers); round++) {
		AUTO_FREE char *text =
			interleave(launchers[round % COUNT_OF(launchers)], logs, round << 20);
		LOG log = parse(text);

		assert_int_equal(log.dumps.count, RANKS);
		for (size_t rank = 0; rank < RANKS; rank++) {
			assert_string_equal(log.dumps.items[rank].name, names[rank]);
			assert_null(log.dumps.items[rank].damage);
			assert_memory_equal(log.dumps.items[rank].data, data[rank], DATA_SIZE);
		}
	}
	for (size_t rank = 0; rank < RANKS; rank++)
		free(logs[rank]);
}

/* A terminal gives 4,095 bytes at a time, so many lines at once lack just their ends. */
TEST(lines_that_are_split_at_the_same_place)
{
	uint8_t data[DATA_SIZE];

	sample_source.read(&sample_source, 0, data, sizeof(data));

	AUTO_FREE char *first = log_of("a", data, sizeof(data)),
		       *second = log_of("b", data, sizeof(data));

	for (int cut = LINE; cut < 2 * LINE; cut++) {
		AUTO_FREE char *text = xasprintf("%.*s%.*s-%s%s", cut, first, cut, second,
						 first + cut, second + cut);
		LOG log = parse(text);

		assert_int_equal(log.dumps.count, 2);
		vec_each(logged, &log.dumps)
			assert_null(logged->damage);
	}
}

static char *sample_log(void)
{
	struct buffer_sink file = sample_dump_write(false);
	char *text = log_of("pe0", file.bytes.items, file.bytes.count);

	free(file.bytes.items);
	return text;
}

TEST(repeated_lines_and_two_captures_of_one_name)
{
	AUTO_FREE char *first = sample_log(), *second = sample_log();
	AUTO_FREE char *text = xasprintf("%s%s%s", first + 2 * LINE, second, first);
	LOG log = parse(text), none = parse("no dumps @here;\n");

	assert_int_equal(none.dumps.count, 0);
	assert_int_equal(log.dumps.count, 2);
	vec_each(logged, &log.dumps) {
		CLEANUP(dump_close_at) struct dump *dump = NULL;

		assert_ok(logged_dump_open(logged, &dump));
		assert_null(dump_damage(dump));
		assert_int_equal(dump_host_pid(dump), 7);
	}
}

TEST(a_changed_character_costs_its_line_and_is_reported)
{
	AUTO_FREE char *text = sample_log();
	size_t opened = 0;

	for (char *at = text; *at; at++) {
		/* A line does without its marker and its last characters. */
		if ((at - text) % LINE < MARKER || (at - text) % LINE >= NEEDED)
			continue;
		*at ^= 1;

		LOG log = parse(text);
		CLEANUP(dump_close_at) struct dump *dump = NULL;

		assert_int_equal(log.dumps.count, 1);

		CLEANUP(error_destroy_at)
		struct error *error = logged_dump_open(log.dumps.items, &dump);
		AUTO_FREE char *message = error ? xstrdup(error->message) : dump_damage(dump);

		assert_true(message && strstr(message, "the log "));
		opened += !error;
		*at ^= 1;
	}
	assert_true(opened > 3 * LINE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_size_comes_back),
		cmocka_unit_test(ranks_survive_their_launchers),
		cmocka_unit_test(lines_that_are_split_at_the_same_place),
		cmocka_unit_test(repeated_lines_and_two_captures_of_one_name),
		cmocka_unit_test(a_changed_character_costs_its_line_and_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
