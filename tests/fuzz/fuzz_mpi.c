/* The input is a process's memory, read as Open MPI's and as MPICH's. It begins with the addresses
 * of Open MPI's symbols, and then those of a few objects or handles to ask about. */
#include <string.h>

#include "schema/libraries/mpi/library.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/test.h"

enum { MEMORY_START = 0x10000 };

struct header {
	struct open_mpi_symbols symbols;
	uint64_t objects[4];
};

static void try_communicator(struct mpi_library *library, const struct header *header,
			     struct mpi_communicator communicator)
{
	if (library->read_communicator(library, header->objects, COUNT_OF(header->objects),
				       &communicator) &&
	    (communicator.size <= 0 || communicator.size > MPI_SIZE_LIMIT ||
	     !memchr(communicator.name, '\0', sizeof(communicator.name))))
		abort();
	free(communicator.members);
}

static void try_library(struct mpi_library *library, const struct header *header)
{
	struct mpi_messages queued = { 0 };
	struct mpi_message message;

	if (!library)
		return;
	try_communicator(library, header,
			 (struct mpi_communicator){ .handle = library->world, .is_world = true });
	for (size_t i = 0; i < COUNT_OF(header->objects); i++) {
		uint64_t handle = library->handle_of(library, header->objects[i]);

		try_communicator(library, header, (struct mpi_communicator){ .handle = handle });
		if (library->read_request)
			library->read_request(library, header->objects[i], &message);
	}
	if (library->read_queues)
		library->read_queues(library, &queued);
	/* The program's own messages, and those of collectives in each of three directions. */
	if (queued.list.count > (size_t)4 * MPI_MESSAGE_LIMIT)
		abort();
	free(queued.list.items);
	library->destroy(library);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct test_memory memory = { 0 };
	struct header header;

	if (size < sizeof(header))
		return 0;
	memcpy(&header, data, sizeof(header));
	test_memory_add(&memory, MEMORY_START, data, size);
	try_library(open_mpi_create(&header.symbols, &memory.memory), &header);
	try_library(mpich_create((struct address_range){ MEMORY_START, size }, &memory.memory),
		    &header);
	return 0;
}
