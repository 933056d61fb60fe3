#include <string.h>

#include "capture/snapshot/settings.h"
#include "tests/fuzz/fuzz.h"

/* Returns the options that were given, or NULL if TEXT is refused. */
static char *parse_and_export(const char *text)
{
	CLEANUP(options_deinit) struct option_parser parser = { 0 };
	CLEANUP(capture_settings_deinit) struct capture_settings settings = { 0 };

	options_add_table(&parser, capture_options, &settings);

	CLEANUP(error_destroy_at) struct error *error = options_parse_text(&parser, text, "input");

	return error ? NULL : options_export(&parser, capture_options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xasprintf("%.*s", (int)size, size ? (const char *)data : "");
	AUTO_FREE char *exported = parse_and_export(text);
	AUTO_FREE char *again = exported ? parse_and_export(exported) : NULL;

	if (exported && (!again || strcmp(exported, again) != 0))
		abort();
	return 0;
}
