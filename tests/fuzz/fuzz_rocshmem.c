/* The input is a code object with the library's symbols and types. Memory repeats its last bytes.
 */
#include "schema/base/bits.h"
#include "schema/gpu/image.h"
#include "schema/libraries/table/readers.h"
#include "tests/fuzz/fuzz.h"

enum { PERIOD = 1024, READ_LIMIT = 1 << 18 };

struct repeating_memory {
	struct memory memory;
	const uint8_t *bytes;
	size_t left; /* keeps a run short, whatever counts it meets */
};

static size_t read_repeating(struct memory *memory, uint64_t address, void *out, size_t size)
{
	struct repeating_memory *repeating = CONTAINER_OF(memory, struct repeating_memory, memory);

	size = MIN(size, repeating->left);
	repeating->left -= size;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)out)[i] = repeating->bytes[(address + i) % PERIOD];
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(code_image_destroy_at) struct code_image *image = NULL;
	CLEANUP(error_destroy_at) struct error *error = code_image_borrow(data, size, &image);

	if (error || size < PERIOD)
		return 0;

	CLEANUP(library_readers_destroy_at)
	struct library_readers *readers = library_readers_create(NULL);
	struct repeating_memory memory = { { read_repeating }, data + size - PERIOD, READ_LIMIT };
	struct library_state state = LIBRARY_STATE_EMPTY;

	library_readers_add_code(readers, image, 0);
	library_readers_read(readers, &(struct library_process){ .memory = &memory.memory },
			     &state);
	library_state_deinit(&state);
	return 0;
}
