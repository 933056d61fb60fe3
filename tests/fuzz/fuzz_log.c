/* Parses any text as a log. Changed lines fail their checksums, so it also parses the input as
 * raw records that were given right ones. */
#include "analyze/dump/log_reader.h"
#include "schema/dump/log_line.h"
#include "tests/fuzz/fuzz.h"

static void parse(const void *text, size_t size)
{
	CLEANUP(dump_log_deinit) struct dump_log log = { 0 };

	error_destroy(dump_log_parse(text, size, &log));
	vec_each(logged, &log.dumps) {
		CLEANUP(dump_close_at) struct dump *dump = NULL;

		if (strchr(logged->name, '/'))
			abort();
		error_destroy(logged_dump_open(logged, &dump));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t count = size / sizeof(struct log_record);
	AUTO_FREE char *lines = xmalloc(count * LOG_LINE_SIZE);

	for (size_t i = 0; i < count; i++)
		log_line_encode((const struct log_record *)data + i, lines + i * LOG_LINE_SIZE);
	parse(lines, count * LOG_LINE_SIZE);
	parse(data, size);
	return 0;
}
