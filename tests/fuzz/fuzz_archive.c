/* Unpacks any bytes as an archive, and reads each member that it gives. */
#include "analyze/input/archives.h"
#include "schema/base/bits.h"
#include "schema/base/map.h"
#include "schema/base/text.h"
#include "tests/fuzz/fuzz.h"

size_t fuzz_changed_runs = 1000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(inputs_deinit) struct inputs inputs = { 0 };
	enum file_kind kind = file_kind_of(data, MIN(size, FILE_HEAD_SIZE));
	const struct input file = { "sent.zip", data, size, .is_expected = true };

	if (!is_archive(kind))
		return 0;
	error_destroy(inputs_add(&inputs, &file, kind));
	inputs_unpack(&inputs);
	if (inputs_have_archives(&inputs) || (!inputs_count(&inputs) && !inputs.failures.count))
		abort();
	for (size_t i = 0; i < inputs_count(&inputs); i++) {
		const struct input *member = inputs_at(&inputs, i);

		/* One with no bytes would be opened by its name. */
		if (!member->bytes || !text_starts_with(member->path, file.path) ||
		    member->stored_size > member->size)
			abort();
		hash_bytes(0, member->bytes, member->size);
	}
	return 0;
}
