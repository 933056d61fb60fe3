/* The shapes and the lists of numbers that a user types. */
#include <string.h>

#include "analyze/commands/inspect/buffer.h"
#include "tests/fuzz/fuzz.h"

/* The last element's index has one less than each size. */
static void check_shape(const char *text)
{
	struct buffer_shape shape;
	uint64_t count;

	if (!shape_parse(text, &shape, &count))
		return;

	AUTO_FREE char *last = shape_index_text(&shape, count - 1);
	char *next = last;

	for (size_t axis = 0; axis < shape.rank; axis++)
		if (strtoull(next + 1, &next, 10) != shape.sizes[axis] - 1)
			abort();
	if (count > BUFFER_SIZE_LIMIT || strcmp(next, "]") != 0)
		abort();
}

/* Nothing but numbers gets into the SQL. */
static void check_list(const char *text)
{
	CLEANUP(choice_deinit) struct choice choice = { 0 };

	if (!choice_allow_numbers(&choice, "pe", text))
		return;

	const char *tests = choice.demands.items[0].alternatives;

	if (tests[strspn(tests, "0123456789 peBETWNADOR")])
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xasprintf("%.*s", (int)size, size ? (const char *)data : "");

	check_shape(text);
	check_list(text);
	return 0;
}
