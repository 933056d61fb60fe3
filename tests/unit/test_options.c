#include <string.h>

#include "capture/snapshot/settings.h"
#include "tests/support/test.h"

struct fixture {
	struct option_parser parser;
	struct capture_settings settings;
	unsigned verbosity;
};

static struct error *be_verbose(void *verbosity, const char *value)
{
	assert_null(value);
	++*(unsigned *)verbosity;
	return NULL;
}

static const struct option_spec extra_options[] = {
	{ "verbose", 'v', NULL, be_verbose, "say more" },
	{ 0 },
};

static void fixture_init(struct fixture *fixture)
{
	*fixture = (struct fixture){ 0 };
	unsetenv("ROCSHMEM_GDB_TIMEOUT");
	assert_ok(capture_settings_init(&fixture->settings));
	options_add_table(&fixture->parser, capture_options, &fixture->settings);
	options_add_table(&fixture->parser, extra_options, &fixture->verbosity);
}

static void fixture_deinit(struct fixture *fixture)
{
	capture_settings_deinit(&fixture->settings);
	options_deinit(&fixture->parser);
}

#define FIXTURE(name)                                \
	CLEANUP(fixture_deinit) struct fixture name; \
	fixture_init(&(name))

static struct error *parse_words(struct fixture *fixture, bool stop, int *first, char **words)
{
	int count = 0;

	while (words[count])
		count++;
	return options_parse_arguments(&fixture->parser, count, words, stop, first);
}

#define PARSE(fixture, stop, first, ...) \
	parse_words(fixture, stop, first, (char *[]){ "shmemcap", __VA_ARGS__, NULL })

TEST(options_may_follow_operands)
{
	FIXTURE(fixture);
	int first;

	assert_ok(PARSE(&fixture, false, &first, "12", "--memory=Stacks", "-vv", "-t", "1.5m"));
	assert_int_equal(first, 5);
	assert_int_equal(fixture.settings.memory, MEMORY_STACKS);
	assert_int_equal(fixture.settings.timeout_ns, 90000000000);
	assert_int_equal(fixture.verbosity, 2);
}

TEST(a_command_keeps_its_own_options)
{
	FIXTURE(fixture);
	int first;

	assert_ok(PARSE(&fixture, true, &first, "-v", "app", "-v"));
	assert_int_equal(first, 2);
	assert_int_equal(fixture.verbosity, 1);
}

TEST(mistakes_are_named)
{
	FIXTURE(fixture);
	int first;

	assert_fails_with(PARSE(&fixture, false, &first, "--colour"), "unknown option --colour");
	assert_fails_with(PARSE(&fixture, false, &first, "-x"), "unknown option -x");
	assert_fails_with(PARSE(&fixture, false, &first, "--memory"), "--memory needs a LEVEL");
	assert_fails_with(PARSE(&fixture, false, &first, "--verbose=1"), "takes no value");
	assert_fails_with(PARSE(&fixture, false, &first, "--memory=lots"),
			  "'lots' is not one of minimal, stacks, heap, all");
	assert_fails_with(
		options_parse_text(&fixture.parser, "\n# note\ntimeout soon\n", "site.conf"),
		"site.conf:3: --timeout: 'soon' is not a duration");
}

TEST(text_takes_every_spelling_and_exports_the_same)
{
	FIXTURE(fixture);
	FIXTURE(copy);

	assert_ok(options_parse_text(
		&fixture.parser,
		"# \"a\"\n  --MEMORY = heap # b \r\n\r\nverbose # c\ntimeout '2 s' # it's d\ninclude table+4k",
		"test"));

	AUTO_FREE char *text = options_export(&fixture.parser, capture_options);

	assert_string_equal(text, "memory=heap\ntimeout=\"2 s\"\ninclude=table+4k\n");
	assert_ok(options_parse_text(&copy.parser, text, "export"));
	assert_int_equal(copy.settings.memory, MEMORY_HEAP);
	assert_int_equal(copy.settings.timeout_ns, 2000000000);
	assert_string_equal(copy.settings.inclusions.items[0].symbol, "table");
	assert_int_equal(copy.settings.inclusions.items[0].size, 4096);
	assert_int_equal(copy.verbosity, 0);
}

TEST(inclusions)
{
	static const char *const bad[] = {
		"0x10", "0x20-0x10", "0x10+0",	"0xffffffffffffff00+1k",
		"+4",	"name+",     "name+4x", "0x10+99999999999999G",
	};
	FIXTURE(fixture);

	assert_ok(options_parse_text(&fixture.parser, "include 0x1000-0x1800\ninclude 0X20+0x10",
				     ""));
	assert_int_equal(fixture.settings.inclusions.items[0].address, 0x1000);
	assert_int_equal(fixture.settings.inclusions.items[0].size, 0x800);
	assert_int_equal(fixture.settings.inclusions.items[1].address, 0x20);
	assert_int_equal(fixture.settings.inclusions.items[1].size, 0x10);
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		AUTO_FREE char *line = xasprintf("include=%s", bad[i]);

		assert_fails_with(options_parse_text(&fixture.parser, line, ""), bad[i]);
	}
}

TEST(durations)
{
	static const char *const bad[] = {
		"", "-1", "nan", "1e3", "0x10", "5 weeks", "9999d", "."
	};
	uint64_t nanoseconds;

	assert_ok(parse_duration("250MS", &nanoseconds));
	assert_int_equal(nanoseconds, 250000000);
	assert_ok(parse_duration("0", &nanoseconds));
	assert_int_equal(nanoseconds, 0);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_fails_with(parse_duration(bad[i], &nanoseconds), "is not a duration");
}

TEST(the_old_scripts_variable_sets_the_timeout)
{
	struct capture_settings settings;

	setenv("ROCSHMEM_GDB_TIMEOUT", "7", true);
	assert_ok(capture_settings_init(&settings));
	assert_int_equal(settings.timeout_ns, 7000000000);
	setenv("ROCSHMEM_GDB_TIMEOUT", "never", true);
	assert_fails_with(capture_settings_init(&settings), "ROCSHMEM_GDB_TIMEOUT");
}

TEST(any_value_survives_an_export)
{
	static const char alphabet[] = "a =\"'#-\t";
	uint64_t seed = 1;

	for (int round = 0; round < 500; round++) {
		FIXTURE(fixture);
		FIXTURE(copy);
		char value[8] = "";
		int first;

		for (size_t i = 0, length = 1 + random_next(&seed) % 7; i < length; i++)
			value[i] = alphabet[random_next(&seed) % strlen(alphabet)];
		assert_ok(PARSE(&fixture, false, &first, "--include", value));

		AUTO_FREE char *text = options_export(&fixture.parser, capture_options);

		assert_ok(options_parse_text(&copy.parser, text, "export"));
		assert_string_equal(copy.settings.inclusions.items[0].symbol, value);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_may_follow_operands),
		cmocka_unit_test(a_command_keeps_its_own_options),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(text_takes_every_spelling_and_exports_the_same),
		cmocka_unit_test(inclusions),
		cmocka_unit_test(durations),
		cmocka_unit_test(the_old_scripts_variable_sets_the_timeout),
		cmocka_unit_test(any_value_survives_an_export),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
