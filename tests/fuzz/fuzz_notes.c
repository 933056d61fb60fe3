/* Parses any bytes as the GPU note, as facts and as a code object's URI. */
#include "schema/amdgpu/note.h"
#include "schema/dump/facts.h"
#include "schema/gpu/uri.h"
#include "tests/fuzz/fuzz.h"

static void try_gpu_note(const uint8_t *data, size_t size)
{
	CLEANUP(gpu_note_deinit) struct gpu_note note = { 0 }, again = { 0 };
	CLEANUP(error_destroy_at) struct error *error = gpu_note_parse(data, size, &note);

	if (error)
		return;

	AUTO_FREE void *built = gpu_note_build(&note, &size);

	if (gpu_note_parse(built, size, &again) || again.queues.count != note.queues.count)
		abort();
}

static void try_facts(const uint8_t *data, size_t size)
{
	CLEANUP(facts_deinit) struct facts copy = { 0 };
	struct cursor cursor = cursor_over(data, size);
	struct fact fact;

	while (facts_next(&cursor, &fact))
		facts_add(&copy, fact.table, fact.fields, fact.count);
	if (copy.bytes.count > size)
		abort();
}

static void try_uri(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct code_uri uri = { 0 };

	error_destroy(code_uri_parse(text, &uri));
	free(uri.path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_gpu_note(data, size);
	try_facts(data, size);
	try_uri(data, size);
	return 0;
}
